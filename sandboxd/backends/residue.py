"""What a command can leave behind in a cell once its processes are gone."""

import os
import stat
from collections.abc import Iterable

_IPC_KINDS = ("shm", "sem", "msg")
# Past these, a new cell is cheaper than clearing this one.
_MAX_ENTRIES = 2000
_MAX_DEPTH = 64


class Dirty(Exception):
    """The cell cannot be shown clean."""


class Scratch:
    """A cell's writable temporary folders, each on a tmpfs."""

    def __init__(self, folders: Iterable[int]) -> None:
        self._folders = {fd: (set(os.listdir(fd)), os.fstat(fd).st_mode) for fd in folders}
        self._free = self._free_inodes()
        self._stamps = self._change_stamps()

    def clear(self) -> None:
        """Put the folders back as they were. No process may be using them."""
        if (self._free_inodes(), self._change_stamps()) == (self._free, self._stamps):
            return
        if max(map(int.__sub__, self._free, self._free_inodes())) > _MAX_ENTRIES:
            raise Dirty
        try:
            for fd, (original, mode) in self._folders.items():
                if os.fstat(fd).st_mode != mode:  # A container's /dev/shm may not be ours to chmod.
                    os.chmod(fd, stat.S_IMODE(mode))
                _remove(fd, set(os.listdir(fd)) - original, 0)
                os.utime(fd)
                if any(not name.startswith("security.") for name in os.listxattr(fd)):
                    raise Dirty
        except OSError as error:
            raise Dirty from error
        if self._free_inodes() != self._free:
            raise Dirty
        self._stamps = self._change_stamps()

    def _free_inodes(self) -> list[int]:
        return [os.fstatvfs(fd).f_ffree for fd in self._folders]

    def _change_stamps(self) -> list[tuple[int, int, int]]:
        return [(s.st_mode, s.st_ctime_ns, s.st_mtime_ns) for s in map(os.fstat, self._folders)]


def _remove(directory: int, names: Iterable[str], depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise Dirty
    for name in names:
        try:
            os.unlink(name, dir_fd=directory)
        except IsADirectoryError:
            inner = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)
            try:
                _remove(inner, os.listdir(inner), depth + 1)
            finally:
                os.close(inner)
            os.rmdir(name, dir_fd=directory)


def open_ipc_tables() -> list[int]:
    """They list the System V objects of the namespace in which they were opened."""
    tables = [f"/proc/sysvipc/{kind}" for kind in _IPC_KINDS]
    return [os.open(table, os.O_RDONLY) for table in tables if os.path.exists(table)]


def check_no_ipc(tables: list[int]) -> None:
    if any(os.pread(fd, 4096, 0).count(b"\n") > 1 for fd in tables):
        raise Dirty
