"""The branch, the branches and the changed files."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from sandboxd.git.runner import Runner
from sandboxd.protocol.git import Change, ChangedFile, Status

MAX_FILES = 5000
MAX_BRANCHES = 1000
# Whether a submodule's files changed is for a second git to say, under that one's configuration.
NO_SUBMODULE_FILES = "--ignore-submodules=dirty"
UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")

_SHOWN_BYTES = 4 * 2**20
_STATUS = ("status", "--porcelain=v2", "-z", "--untracked-files=all", NO_SUBMODULE_FILES)
_TRACKED = (*_STATUS, "--untracked-files=no", "--branch")
_BRANCHES = (
    "for-each-ref",
    f"--count={MAX_BRANCHES + 1}",
    "--format=%(refname:lstrip=2)",
    "refs/heads",
)
_CHANGES: dict[int, Change] = {
    ord("A"): "added",
    ord("M"): "modified",
    ord("D"): "deleted",
    ord("R"): "renamed",
    ord("T"): "type_changed",
}
# By the kind of record: git-status(1), "Porcelain Format Version 2".
_FIELDS_BEFORE_PATH = {b"1": 8, b"2": 9, b"u": 10}


class Entry(NamedTuple):
    file: ChangedFile
    in_head: bytes = b""  # its mode and object there; zeros if it has none


def read(git: Runner) -> Status:
    # Git itself would look for untracked files only after it had checked the tracked ones.
    running = [git.start(command) for command in (_BRANCHES, UNTRACKED, _TRACKED)]
    branches, untracked, tracked = (git.finish(one, _SHOWN_BYTES).checked() for one in running)
    names = branches.data.splitlines()
    head, branch = (record.split(b" ", 2)[2] for record in tracked.data.split(b"\0", 2)[:2])
    files = chain(
        (entry.file for entry in parse(tracked.data)),
        (ChangedFile(path, unstaged="untracked") for path in untracked.data.split(b"\0")[:-1]),
    )
    shown = list(islice(files, MAX_FILES + 1))
    return Status(
        branch=None if branch == b"(detached)" else branch.decode(errors="replace"),
        head=None if head == b"(initial)" else head.decode(),
        branches=[name.decode(errors="replace") for name in names[:MAX_BRANCHES]],
        branches_truncated=len(names) > MAX_BRANCHES,
        files=shown[:MAX_FILES],
        files_truncated=tracked.truncated or untracked.truncated or len(shown) > MAX_FILES,
    )


def entries(git: Runner, *options: str) -> list[Entry]:
    return list(parse(git.run(*_STATUS, *options)))


def parse(data: bytes) -> Iterator[Entry]:
    """A record that was cut short is left out."""
    records = iter(data.split(b"\0")[:-1])
    for record in records:
        kind = record[:1]
        if kind == b"?":
            yield Entry(ChangedFile(record[2:], unstaged="untracked"))
        elif kind in _FIELDS_BEFORE_PATH:
            *fields, path = record.split(b" ", _FIELDS_BEFORE_PATH[kind])
            if kind == b"u":
                yield Entry(ChangedFile(path, conflicted=True))
                continue
            old_path = next(records, None) if kind == b"2" else None
            if kind == b"1" or old_path:
                staged, unstaged = map(_CHANGES.get, fields[1])
                file = ChangedFile(path, staged, unstaged, False, old_path)
                yield Entry(file, b"%s %s" % (fields[3], fields[6]))
