"""Snapshots beside a shadow git repository, and what automatic ones cost a command."""

import itertools
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from app.tenants import roots
from scripts.bench import shadows
from scripts.bench.timing import Report, race, seconds_of
from scripts.bench.trees import corpus, real_tree, some_files
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    tenant_id, issued = stack.new_tenant()
    wire = Wire.to(stack, issued["key"])
    tree = real_tree(lab.new_path("tree"), files := corpus.files(13_000))
    roots.allow(tenant_id, str(tree))
    os.sync()
    time.sleep(2)  # Both sides read again what was written just before they looked.

    def attach(**fields: object) -> str:
        made = wire.call("POST", "/v1/m/sessions/workspaces", root_path=str(tree), **fields)
        return f"/v1/workspaces/{made['workspace_id']}"

    def snapshot(workspace: str) -> float:
        return seconds_of(lambda: wire.call("POST", f"{workspace}/snapshots"))

    def git(shadow: Path, *steps: str) -> float:
        seconds = seconds_of(lambda: shadows.git(shadow, tree, *steps))
        os.sync()  # Git leaves its writes unflushed, and Paddock's flush must not pay for them.
        return seconds

    def commit(shadow: Path) -> float:
        return git(shadow, *shadows.COMMIT)

    first: dict[str, Callable[[], object]] = {
        f"First snapshot, {files:,} files": lambda: snapshot(attach()),
        "git add -A and commit": lambda: commit(shadows.new(lab)),
    }
    ours, theirs = race(first, runs=3, warm_up=0)
    report.faster(ours, theirs, 1.5)

    workspace, shadow, numbers = attach(), shadows.new(lab), itertools.count()
    (edited,) = some_files(tree, 1)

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

    last = f"{workspace}/snapshots/{wire.call('POST', f'{workspace}/snapshots')['snapshot_id']}"

    def after_an_edit(action: Callable[[], float]) -> float:
        edit()
        return action()

    uses = (
        ("What differs from a snapshot", "GET", "changes", ("add -A", "diff --cached")),
        (
            "Restore one file, after a snapshot",
            "POST",
            "restore",
            (*shadows.COMMIT, "reset --hard @^"),
        ),
    )
    for name, method, route, steps in uses:
        request = partial(seconds_of, partial(wire.call, method, f"{last}/{route}"))
        rivals: dict[str, Callable[[], object]] = {
            name: partial(after_an_edit, request),
            "git": partial(after_an_edit, partial(git, shadow, *steps)),
        }
        ours, theirs = race(rivals, runs=10)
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
        return seconds_of(lambda: wire.shell(new, "true"))

    starts: dict[str, Callable[[], object]] = {
        "A new workspace's first command, with its snapshot": lambda: first_command(True),
        "without": lambda: first_command(False),
    }
    ours, theirs = race(starts, runs=20)
    report.within(ours, theirs, 1.25)
