"""Going through a tree in the order of its paths, following no link."""

import errno
import os
import sys
import time
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from app.files import beneath, names
from app.files.config import file_settings
from app.workspaces.workspace import Workspace

SKIPPED = frozenset({".git", ".venv", "node_modules", "__pycache__"})

# The clock is read between runs.
_LONGEST_RUN = 256
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO)
_UNREADABLE = (errno.EACCES, errno.EPERM, errno.ENAMETOOLONG, errno.EAGAIN, errno.EXDEV)


class Run(NamedTuple):
    """Neighbours in one folder, none of them a folder. `fd` lasts until the next run."""

    prefix: str  # the folder's path and a slash, or ""
    fd: int
    names: list[str]
    first: bool  # the walk has just entered this folder


class Entry(NamedTuple):
    """`name` in `folder`, which is open until the next entry. A folder is "." in itself."""

    path: str
    folder: int
    name: str
    status: os.stat_result


@dataclass
class _Level:
    prefix: str
    files: list[str]
    folders: list[str]  # each with a slash, which makes it sort as its paths do; the next is last
    done: int = 0

    def files_due(self) -> bool:
        """Whether a file sorts before the next folder."""
        files, folders = self.files, self.folders
        return self.done < len(files) and (not folders or files[self.done] < folders[-1])

    def take_files(self) -> list[str]:
        start, stop = self.done, min(self.done + _LONGEST_RUN, len(self.files))
        self.done = (
            bisect_right(self.files, self.folders[-1], start, stop) if self.folders else stop
        )
        return self.files[start : self.done]


@dataclass
class Walk:
    """All that `allow_subpaths` shows beneath `start`, a folder that `names.browsable` passed.

    Each folder is opened from the root, so one descriptor serves at any depth, and a folder that
    is swapped for a link meanwhile is left out.
    """

    workspace: Workspace
    root: int
    start: str = ""
    skip: Collection[str] = ()  # names of folders to leave out
    enters: Callable[[str], bool] | None = None  # asked before a folder, with its prefix
    after: str = ""  # only paths that sort after this one
    regular_only: bool = False
    entries_left: int = sys.maxsize
    widest: int | None = None  # the most entries that are read of one folder
    most_named: int = sys.maxsize
    deadline: float = float("inf")

    stopped: bool = False  # a bound was reached
    unreadable: list[str] = field(default_factory=list)  # the first `most_named` left out
    left_out: int = 0

    def bounded(self) -> "Walk":
        """Make this a scan: within the operator's limits, and without the folders in SKIPPED."""
        limits = file_settings()
        self.skip, self.most_named = SKIPPED, 1
        self.entries_left = self.widest = limits.scan_entries
        self.deadline = time.monotonic() + limits.scan_seconds
        return self

    def out_of_time(self) -> bool:
        if late := time.monotonic() > self.deadline:
            self.stopped = True
        return late

    def entries(self) -> Iterator[Entry]:
        """Everything but `start` itself, each folder before what it holds."""
        for prefix, fd, found, first in self.runs():
            if first and prefix[:-1] != self.start:
                yield Entry(prefix[:-1], fd, ".", os.fstat(fd))
            for name in found:
                try:
                    yield Entry(prefix + name, fd, name, os.lstat(name, dir_fd=fd))
                except OSError as error:
                    self.note(prefix + name, error)

    def runs(self) -> Iterator[Run]:
        levels: list[_Level] = []
        with beneath.explained(self.root, self.start):
            fd: int | None = beneath.open_folder(self.root, self.start)
        prefix, first = f"{self.start}/" if self.start else "", True
        while True:
            if fd is not None:
                try:
                    if first:
                        levels.append(self._read(prefix, fd))
                    yield Run(prefix, fd, levels[-1].take_files(), first)
                finally:
                    os.close(fd)
            elif not first:
                levels.pop()
            while levels and not (levels[-1].folders or levels[-1].files_due()):
                levels.pop()
            if not levels:
                return
            level = levels[-1]
            first = not level.files_due()
            if time.monotonic() > self.deadline or (first and self.entries_left <= 0):
                self.stopped = True
                return
            prefix = level.prefix + level.folders.pop() if first else level.prefix
            fd = None if first and self.enters and not self.enters(prefix) else self._open(prefix)

    def note(self, path: str, error: OSError) -> None:
        """Pass over what has gone, and remember what cannot be read."""
        if error.errno in _UNREADABLE:
            self.leave_out(path)
        elif error.errno not in _GONE:
            raise error

    def leave_out(self, path: str) -> None:
        self.left_out += 1
        if self.left_out <= self.most_named:
            self.unreadable.append(path)

    def account(self, *more: str) -> dict[str, Any]:
        """What a scan's result says of all that it did not see."""
        notices = list(more)
        if self.unreadable:
            notices.append(
                f"Left out {self.left_out}, such as {names.quoted(self.unreadable[0])}: "
                "closed, too deep, too large or with several hard links."
            )
        if self.stopped:
            notices.append(
                "The scan stopped at its limit of entries or time. Scan a smaller folder."
            )
        return {"truncated": self.stopped} | ({"notice": " ".join(notices)} if notices else {})

    def _open(self, prefix: str) -> int | None:
        try:
            return beneath.open_folder(self.root, prefix)
        except OSError as error:
            self.note(prefix[:-1], error)
            return None

    def _read(self, prefix: str, fd: int) -> _Level:
        files, folders = [], []
        with os.scandir(fd) as listing:
            for entry in islice(listing, self.widest):
                if entry.is_file(follow_symlinks=False):
                    files.append(entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    if entry.name not in self.skip:
                        folders.append(f"{entry.name}/")
                elif not self.regular_only:
                    files.append(entry.name)
            if next(listing, None):
                self.stopped, self.entries_left = True, 0
        if self.workspace.allow_subpaths and not self.workspace.admits(prefix[:-1]):
            files = []
            folders = [f for f in folders if names.leads_in(self.workspace, prefix + f[:-1])]
        if self.after and self.after.startswith(prefix):
            rest = self.after[len(prefix) :]
            files = [name for name in files if name > rest]
            folders = [name for name in folders if name > rest or rest.startswith(name)]
        else:
            self.entries_left -= len(files) + len(folders)
        files.sort()
        folders.sort(reverse=True)
        return _Level(prefix, files, folders)
