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
# Folders down to here stay open. Deeper ones are opened from the root each time.
_HELD_DEPTH = 12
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


@dataclass(slots=True)
class _Level:
    prefix: str
    fd: int | None = None
    files: list[str] = field(default_factory=list)
    # Each with a slash, which makes it sort as its paths do. The next is last.
    folders: list[str] = field(default_factory=list)
    done: int = 0

    def close(self) -> None:
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None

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

    A few descriptors serve at any depth. A folder that is swapped for a link meanwhile is left out.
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
        levels = [level := _Level(f"{self.start}/" if self.start else "")]
        with beneath.explained(self.root, self.start):
            level.fd = beneath.open_folder(self.root, self.start)
        try:
            first = True
            while level.fd is not None:
                if first:
                    self._read(level, level.fd)
                yield Run(level.prefix, level.fd, level.take_files(), first)
                if len(levels) > _HELD_DEPTH:
                    level.close()
                level, first = self._advance(levels)
        finally:
            for level in levels:
                level.close()

    def _advance(self, levels: list[_Level]) -> tuple[_Level, bool]:
        """The open folder of the next run, and whether it is new. At the end, a closed one."""
        while levels:
            level = levels[-1]
            due = level.files_due()
            if not (due or level.folders):
                levels.pop().close()
            elif self.out_of_time() or (self.entries_left <= 0 and not due):
                self.stopped = True
                break
            elif due:
                if level.fd is not None or self._open(level):
                    return level, False
                levels.pop()
            else:
                child = _Level(level.prefix + (name := level.folders.pop()))
                wanted = not self.enters or self.enters(child.prefix)
                if wanted and self._open(child, level.fd, name[:-1]):
                    levels.append(child)
                    return child, True
        return _Level(""), False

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

    def _open(self, level: _Level, parent: int | None = None, name: str = "") -> bool:
        try:
            if parent is None:
                level.fd = beneath.open_folder(self.root, level.prefix)
            else:
                level.fd = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        except OSError as error:
            self.note(level.prefix[:-1], error)
        return level.fd is not None

    def _read(self, level: _Level, fd: int) -> None:
        prefix = level.prefix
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
        level.files, level.folders = files, folders
