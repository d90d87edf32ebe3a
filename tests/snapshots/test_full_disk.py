"""The ways out when a snapshot is due and the disk has not one block left."""

import os

import pytest

from scripts.lab.lab import Lab
from scripts.stress import disk
from tests.snapshots.support import let_the_interval_pass, restore, take
from tests.support.api import Api, ok, refused

pytestmark = pytest.mark.needs_root


@pytest.fixture(scope="module")
def small_api():
    with Lab() as own:
        yield Api.new_tenant(
            own, disk.small_rig(own, "sqlite", PADDOCK_SNAPSHOT_INTERVAL="1").stack
        )


@pytest.fixture
def held(small_api):
    """A workspace, and a snapshot that holds all of it."""
    ws = small_api.workspace()
    (ws.root / "old").write_text("held")
    yield ws, take(ws)
    (small_api.stack.state_dir / "ballast").unlink()


def fill(ws):
    let_the_interval_pass()
    disk.fill(ws.api.stack.state_dir / "ballast")


def test_what_the_newest_snapshot_holds_can_be_deleted_and_brought_back(held):
    ws, snapshot = held
    fill(ws)
    ok(ws.delete("files/old"), 204)
    (ws.api.stack.state_dir / "ballast").write_bytes(b"")
    restore(ws, snapshot)
    assert (ws.root / "old").read_text() == "held"


def test_what_no_snapshot_holds_goes_only_in_the_ways_that_the_error_names(held):
    ws, snapshot = held
    for name in ("one", "two"):
        (ws.root / name).write_text("not held")
    fill(ws)
    said = refused(ws.delete("files/one"), 507, "snapshot_failed")
    assert "`paths`" in said and "auto_snapshot" in said and (ws.root / "one").exists()

    done = restore(ws, snapshot, paths=["one"])
    assert done["removed"] == 1 and "full" in done["undo_error"]

    fill(ws)
    refused(ws.delete("files/two"), 507, "snapshot_failed")
    ws.change(auto_snapshot=False)
    ok(ws.delete("files/two"), 204)
    assert [file.name for file in ws.root.iterdir()] == ["old"]


def test_a_snapshot_whose_content_cannot_be_cleared_out_is_said_to_be_deleted(held):
    ws, _ = held
    for name in ("stays", "goes"):
        (ws.root / name).write_bytes(os.urandom(200_000))
    doomed = take(ws)
    (ws.root / "goes").unlink()
    take(ws)
    disk.fill(ballast := ws.api.stack.state_dir / "ballast")
    os.truncate(ballast, ballast.stat().st_size - 100_000)
    assert "is deleted" in refused(ws.delete(f"snapshots/{doomed}"), 507)
    refused(ws.get(f"snapshots/{doomed}"), 404)
