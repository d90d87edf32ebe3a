"""The scenarios of `python -m scripts.stress`, at a small size."""

import pytest

from scripts.lab.lab import Lab
from scripts.stress import bodies, disk, flood, kills, load, schema
from scripts.stress.crowd import Crowd
from scripts.stress.findings import Findings
from scripts.stress.fuzz import archives, frames, paths
from scripts.stress.fuzz.yard import Yard
from scripts.stress.rig import Rig


def passed(findings):
    assert not findings.faults, str(findings)
    return findings.counts


@pytest.fixture(scope="module")
def rig(lab):
    small = {"PADDOCK_THREADS": "24", "PADDOCK_CELL_PROCESSES": "64"}
    made = Rig(lab, "sqlite", PADDOCK_ALLOWED_HOSTS=frames.HOST, **small)
    yield made
    made.stack.stop()


def test_a_mixed_load_gets_right_answers_and_leaves_nothing(rig):
    assert passed(load.run(rig, clients=6, tenants=3, seconds=2, seed=1, rounds=2))["operations"]


def test_the_load_notices_a_torn_file(rig):
    findings = Findings()
    crowd = Crowd(rig, findings, clients=1, tenants=1, seed=1)
    (user,) = crowd.users
    user.write()
    (file,) = (rig.stack.storage / user.id / "kept").iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    crowd.settle()
    assert "lost, torn or another's" in str(findings)


def test_commands_run_beside_a_flooding_tenant(rig):
    counts = passed(flood.run(rig, connections=16, seconds=1, seed=1))
    assert counts["the flooder's requests refused with 429"]


def test_huge_and_deep_bodies_are_refused_by_every_route(rig):
    findings = bodies.run(rig, size=20_000)
    passed(findings)
    assert findings.figures["routes"] > 30


def test_answers_match_the_openapi_document(rig):
    findings = schema.run(rig, examples=1, seed=1, phases="fuzzing")
    passed(findings)
    assert findings.figures["cases"]


@pytest.mark.parametrize(
    ("scenario", "cases", "refusal"),
    [
        (frames, 400, "refused as invalid_request"),
        (paths, 300, "refused with 400"),
        (archives, 40, "refused with 400"),
    ],
    ids=["frames", "paths", "archives"],
)
def test_odd_and_damaged_input_is_served_or_refused(rig, scenario, cases, refusal):
    counts = passed(scenario.run(rig, cases, seed=1))
    assert counts["served"] and counts[refusal]


def test_the_fuzzing_notices_a_change_outside_the_workspace(rig):
    yard = Yard(rig, findings := Findings())
    with yard.watched():
        (yard.outside / "canary").chmod(0o777)
    assert "canary" in str(findings)


def test_each_process_may_be_killed():
    with Lab() as own:  # Its PostgreSQL is killed, so no other test may share it.
        counts = passed(kills.run(Rig(own, "postgresql"), clients=2, kills=5, seed=1, gap=0.3))
    assert sum(name.startswith("kills of") for name in counts) == 5


@pytest.mark.needs_root
def test_a_full_disk_loses_nothing_and_can_be_emptied_through_the_api():
    with Lab() as own:
        passed(disk.run(disk.small_rig(own, "sqlite"), clients=1, rounds=2, seed=1))
