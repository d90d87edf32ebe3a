"""A native command beside the local sandboxes."""

import re
from collections.abc import Callable
from pathlib import Path

from app import sandbox
from sandboxd.protocol.commands import Command, Exec, Policy, Result
from scripts.bench import local_peers
from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab
from scripts.lab.stack import Stack


def run(lab: Lab, report: Report) -> None:
    postgres, stack = Wire.to(lab.stack("postgresql")), lab.stack()
    wire = Wire.to(stack)
    workspace, pg_workspace = wire.new_workspace(), postgres.new_workspace()
    policy = Policy("bench", stack.env["PADDOCK_WORKSPACE_ID"], "native", "rw")
    ours: dict[str, Callable[[], object]] = {
        "`shell_exec` over HTTP, SQLite": lambda: wire.shell(workspace, "true"),
        "`shell_exec` over HTTP, PostgreSQL": lambda: postgres.shell(pg_workspace, "true"),
        "The same over sandboxd's socket": lambda: sandbox.call(
            Exec(policy, Command("true")), Result
        ),
    }
    with local_peers.started(str(lab.folder)) as peers:
        *timings, sandlock, bubblewrap = race(ours | peers, 1000, warm_up=20)
        fastest = min(sandlock, bubblewrap, key=lambda timing: timing.median)
        for timing, target in zip(timings, (2, 1.5, 3), strict=True):
            report.faster(timing, fastest, target)
        cold = {
            "A new workspace and its first command": lambda: wire.shell(
                wire.new_workspace(), "true"
            )
        }
        first, bubblewrap = race(cold | {"bubblewrap": peers["bubblewrap"]}, 100)
        report.within(first, bubblewrap, 4)
    report.figure("An idle cell's private memory", _largest_idle_cell(stack), "MB", 4)


def _children(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def _private_megabytes(pid: int) -> float:
    sizes = re.findall(r"Private_\w+: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
    return sum(map(int, sizes)) * 1024 / 1e6 + sum(map(_private_megabytes, _children(pid)))


def _largest_idle_cell(stack: Stack) -> float:
    (launcher,) = _children(stack.child("sandboxd"))
    return max(map(_private_megabytes, _children(launcher)))
