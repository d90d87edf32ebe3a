import signal
from collections.abc import Callable
from typing import Any

import click

from scripts.lab.lab import Database, Lab
from scripts.stress import bodies, disk, flood, kills, load, schema, slow
from scripts.stress.findings import Findings
from scripts.stress.fuzz import archives, frames, paths
from scripts.stress.rig import Rig

_NAMES = (
    *("load", "flood", "kills", "disk", "slow"),
    *("bodies", "schema", "frames", "paths", "archives"),
)
_COUNT = click.IntRange(1, 10_000)


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option("--database", type=click.Choice(["postgresql", "sqlite"]), default="postgresql")
@click.option("--clients", type=_COUNT, default=200, help="Of the load and of the flood.")
@click.option("--tenants", type=_COUNT, default=50)
@click.option("--seconds", type=_COUNT, default=300, help="Of the load. The flood takes a fifth.")
@click.option("--kills", "kill_count", type=_COUNT, default=50)
@click.option("--examples", type=_COUNT, default=30, help="Schemathesis's, for each operation.")
@click.option("--cases", type=click.IntRange(1), default=5000, help="Of each fuzzing scenario.")
@click.option("--seed", type=int, default=1)
def main(names: tuple[str, ...], database: Database, seed: int, **size: Any) -> None:
    """Run the named scenarios, or all. docs/faults.md says what each one checks."""
    clients, seconds, cases = size["clients"], size["seconds"], size["cases"]
    scenarios: dict[str, Callable[[Lab], Findings]] = {
        "load": lambda lab: load.run(
            Rig(lab, database, True, PADDOCK_POOL_IDLE_SECONDS="15"),
            clients,
            size["tenants"],
            seconds,
            seed,
        ),
        "flood": lambda lab: flood.run(Rig(lab, database), clients, seconds / 5, seed),
        "kills": lambda lab: kills.run(
            Rig(lab, database, containers=True), 12, size["kill_count"], seed
        ),
        "disk": lambda lab: disk.run(disk.small_rig(lab, database), 4, 20, seed),
        "slow": lambda lab: slow.run(slow.impatient_rig(lab, database, 3), 400, 60),
        "bodies": lambda lab: bodies.run(Rig(lab, database)),
        "schema": lambda lab: schema.run(schema.logging_rig(lab, database), size["examples"], seed),
        "frames": lambda lab: frames.run(
            Rig(lab, database, PADDOCK_ALLOWED_HOSTS=frames.HOST), cases, seed
        ),
        "paths": lambda lab: paths.run(Rig(lab, database), cases, seed),
        "archives": lambda lab: archives.run(Rig(lab, database), cases, seed),
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the lab is cleared.
    failed = False
    for name in names or _NAMES:
        with Lab() as lab:
            findings = scenarios[name](lab)
        click.echo(f"{name}: {'FAILED' if findings.faults else 'passed'}\n{findings}")
        failed |= bool(findings.faults)
    raise SystemExit(failed)


main()
