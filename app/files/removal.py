"""Removing a tree of any depth with one descriptor, following no link."""

import errno
import os
import stat
from contextlib import suppress

from app.files.beneath import closing, reached


def remove_tree(parent: int, name: str) -> None:
    # For each folder entered: its name, the folder above, and the folders still to do up there.
    trail: list[tuple[str, os.stat_result, list[str]]] = []
    waiting = [name]
    fd = os.dup(parent)
    try:
        while waiting or trail:
            if waiting:
                name, here = waiting.pop(), os.fstat(fd)
                with suppress(FileNotFoundError):
                    fd = _step(fd, _enter(fd, name))
                    trail.append((name, here, waiting))
                    waiting = _unlink_all_but_folders(fd)
            else:
                name, above, waiting = trail.pop()
                fd = _step(fd, os.open("..", os.O_DIRECTORY, dir_fd=fd))
                if not os.path.samestat(os.fstat(fd), above):
                    raise OSError(errno.EBUSY, "moved meanwhile")
                with suppress(FileNotFoundError):
                    os.rmdir(name, dir_fd=fd)
    finally:
        os.close(fd)


def _step(old: int, new: int) -> int:
    os.close(old)
    return new


def _enter(parent: int, name: str) -> int:
    with closing(os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)) as found:
        # Package caches leave folders that even their owner cannot empty.
        if ~(mode := os.fstat(found).st_mode) & stat.S_IRWXU:
            os.chmod(reached(found), stat.S_IMODE(mode) | stat.S_IRWXU)
        return os.open(".", os.O_DIRECTORY, dir_fd=found)


def _unlink_all_but_folders(fd: int) -> list[str]:
    folders = []
    for name in os.listdir(fd):
        try:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=fd)
        except IsADirectoryError:
            folders.append(name)
    return folders
