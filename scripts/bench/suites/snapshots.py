"""Snapshots beside a shadow git repository, and what automatic ones cost a command."""

import itertools
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from app.tenants import roots
from scripts.bench.timing import Report, race
from scripts.bench.trees import real_tree
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_FILES = 13_000
_IDENTITY = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    tenant_id, issued = stack.new_tenant()
    wire, tree = Wire.to(stack, issued["key"]), real_tree(lab.new_path("tree"), _FILES)
    roots.allow(tenant_id, str(tree))
    os.sync()
    time.sleep(2)  # Both sides read again what was written just before they looked.

    def attach(**fields: object) -> str:
        made = wire.call("POST", "/v1/m/sessions/workspaces", root_path=str(tree), **fields)
        return f"/v1/workspaces/{made['workspace_id']}"

    def snapshot(workspace: str) -> float:
        return _timed(lambda: wire.call("POST", f"{workspace}/snapshots"))

    def new_shadow() -> Path:
        subprocess.run(["git", "init", "-q", "--bare", path := lab.new_path("shadow")], check=True)
        return path

    def commit(shadow: Path) -> float:
        git = ["git", *_IDENTITY, f"--git-dir={shadow}", f"--work-tree={tree}"]
        steps = (["add", "-A"], ["commit", "-qm", "snapshot"])
        seconds = _timed(lambda: [subprocess.run(git + s, cwd=tree, check=True) for s in steps])
        os.sync()  # Git leaves its writes unflushed, and Paddock's flush must not pay for them.
        return seconds

    first: dict[str, Callable[[], object]] = {
        f"First snapshot, {_FILES:,} files": lambda: snapshot(attach()),
        "git add -A and commit": lambda: commit(new_shadow()),
    }
    ours, theirs = race(first, runs=3, warm_up=0)
    report.faster(ours, theirs, 1.5)

    workspace, shadow, numbers = attach(), new_shadow(), itertools.count()
    edited = sorted(tree.rglob("*.py"))[_FILES // 10]

    def edit() -> None:
        with edited.open("a") as file:
            print(f"# {next(numbers)}", file=file)

    def next_snapshot() -> float:
        edit()
        return snapshot(workspace)

    def next_commit() -> float:
        edit()
        return commit(shadow)

    following: dict[str, Callable[[], object]] = {
        "Next snapshot, after one change": next_snapshot,
        "git add -A and commit": next_commit,
    }
    ours, theirs = race(following, runs=30)
    report.within(ours, theirs, 1)

    without = attach(auto_snapshot=False)
    commands: dict[str, Callable[[], object]] = {
        "A command, with automatic snapshots": lambda: wire.shell(workspace, "true"),
        "without": lambda: wire.shell(without, "true"),
    }
    ours, theirs = race(commands, runs=1000, warm_up=20)
    report.within(ours, theirs, 1.05)

    def first_command(automatic: bool) -> float:
        new = wire.new_workspace(auto_snapshot=automatic)
        time.sleep(0.1)  # for the pool to have a cell ready
        return _timed(lambda: wire.shell(new, "true"))

    starts: dict[str, Callable[[], object]] = {
        "A new workspace's first command, with its snapshot": lambda: first_command(True),
        "without": lambda: first_command(False),
    }
    ours, theirs = race(starts, runs=20)
    report.within(ours, theirs, 1.25)


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
