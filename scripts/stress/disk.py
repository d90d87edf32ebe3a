"""A small file system of the installation's own, filled to its last block. Needs root."""

import errno
import subprocess
from contextlib import suppress
from pathlib import Path

from scripts.lab.lab import Database, Lab
from scripts.lab.processes import wait_for
from scripts.stress.caller import Failed
from scripts.stress.crowd import Crowd
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig


def small_rig(lab: Lab, database: Database, **given: str) -> Rig:
    """Its workspaces and snapshots, and a SQLite database, are all on 96 MiB."""
    state = lab.new_path("state")
    state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m,mode=700", "small", state], check=True)
    lab.callback(lambda: subprocess.run(["umount", "--lazy", state], check=True))
    rig = Rig(lab, database, False, state, PADDOCK_MIN_FREE_MB="8", **given)
    if database == "sqlite":  # It takes its room moments after the first start.
        wait_for(lambda: (state / "paddock.db").stat().st_size > 2**23)
    return rig


def run(rig: Rig, clients: int, rounds: int, seed: int) -> Findings:
    findings = Findings()
    crowd = Crowd(rig, findings, clients, 2, seed)
    crowd.everything_once()
    crowd.settle()
    ballast = rig.stack.state_dir / "ballast"
    for _ in range(rounds):
        fill(ballast)
        crowd.everything_once(excused=[507])
        for user in crowd.users:
            crowd.attempt(user.verify)
    findings.expect(findings.counts["failed with 507"], "nothing was refused for want of space")
    _delete_a_way_out(rig, crowd, ballast)
    crowd.settle(runs_may_fail=True)
    crowd.everything_once()
    crowd.settle()
    rig.come_to_rest(findings)
    return findings


def _delete_a_way_out(rig: Rig, crowd: Crowd, ballast: Path) -> None:
    """The ballast becomes a tenant's file, so that only the API can make room."""
    user = crowd.users[0]
    fill(ballast)
    ballast = ballast.rename(rig.stack.storage / user.id / "ballast")
    with suppress(Failed):
        user.write()
    fill(ballast)
    if not crowd.attempt(lambda: user.api.call("DELETE", f"{user.url}/files/ballast")):
        ballast.unlink()


def fill(file: Path) -> None:
    with file.open("ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
