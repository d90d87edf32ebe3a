"""The Git panel against git itself, on a real tree."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from app import sandbox
from sandboxd.protocol.commands import Policy
from sandboxd.protocol.git import Git, ReadStatus, Status
from scripts.bench.timing import Report, race, seconds_of
from scripts.bench.trees import corpus, real_tree, some_files
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_CHANGED_FILES = 20


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    wire = Wire.to(stack)
    workspace = wire.new_workspace(auto_snapshot=False)
    root = real_tree(stack.storage / workspace.rpartition("/")[2], files := corpus.files())
    policy = Policy("bench", root.name, "native", "rw")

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
    for path in some_files(root, _CHANGED_FILES):
        path.write_bytes(path.read_bytes() + b"# changed\n")
    (root / "new.txt").write_text("new\n")

    runs = max(100 // corpus.scale, 10)
    rivals: dict[str, Callable[[], object]] = {
        f"Git status, {files:,} files": partial(wire.raw, "GET", f"{workspace}/git"),
        "The same over sandboxd's socket": lambda: sandbox.call(Git(policy, ReadStatus()), Status),
        "git status": partial(git, "status", "--porcelain"),
    }
    *ours, theirs = race(rivals, runs)
    for timing in ours:
        report.within(timing, theirs, 1.3)

    patch = partial(wire.raw, "GET", f"{workspace}/git/diff?format=patch")

    def patch_by_git() -> float:
        seconds = seconds_of(lambda: [git("add", "-N", "."), git("diff", "--binary", "HEAD")])
        git("rm", "--cached", "new.txt")  # Or the next patch would find nothing untracked.
        return seconds

    timing, theirs = race(
        {f"A patch, {files:,} files": patch, "git add -N and diff": patch_by_git}, runs // 2
    )
    report.within(timing, theirs, 1.1)
