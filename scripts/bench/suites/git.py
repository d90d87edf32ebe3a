"""The Git panel over HTTP against git itself, on a real tree."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from scripts.bench.timing import Report, race
from scripts.bench.trees import real_tree
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_CHANGED_FILES = 20


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    wire = Wire.to(stack)
    workspace = wire.new_workspace(auto_snapshot=False)
    root = real_tree(stack.storage / workspace.rpartition("/")[2])

    def git(*arguments: str) -> object:
        env = {"GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(
            ["git", *arguments], cwd=root, env=env, capture_output=True, check=True
        )

    # Git reads each file again whose time is in the same second as its index's.
    time.sleep(1)
    wire.call("POST", f"{workspace}/git/init")
    wire.call("POST", f"{workspace}/git/stage", paths=["."])
    wire.call("POST", f"{workspace}/git/commit", message="First")
    for path in sorted(root.rglob("*.py"))[:_CHANGED_FILES]:
        path.write_bytes(path.read_bytes() + b"# changed\n")
    (root / "new.txt").write_text("new\n")

    rivals: dict[str, Callable[[], object]] = {
        "Git status, 10,000 files": partial(wire.raw, "GET", f"{workspace}/git"),
        "git status": partial(git, "status", "--porcelain"),
    }
    ours, theirs = race(rivals, runs=100)
    report.within(ours, theirs, 1.3)
