"""Snapshots as other agents' tools take them: in a git repository kept outside the tree."""

import subprocess
from pathlib import Path

from scripts.lab.lab import Lab

COMMIT = ("add -A", "commit -qm snapshot")
_SETTINGS = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")


def new(lab: Lab) -> Path:
    subprocess.run(["git", "init", "-q", "--bare", path := lab.new_path("shadow")], check=True)
    return path


def git(shadow: Path, tree: Path, *steps: str) -> None:
    for step in steps:
        command = ["git", *_SETTINGS, f"--git-dir={shadow}", f"--work-tree={tree}", *step.split()]
        subprocess.run(command, cwd=tree, check=True, stdout=subprocess.DEVNULL)
