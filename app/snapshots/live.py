"""Reading the workspace as it is. Commands may change it meanwhile, so no link is followed."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from app.files.beneath import closing, open_here, reached, read
from app.snapshots import trees
from app.snapshots.objects import BLOB
from app.snapshots.trees import PART_BYTES, ZEROS, Add, Entry
from sandboxd import paths

SET_ID = stat.S_ISUID | stat.S_ISGID
# An entry that is closed to the service, or that became another kind of thing just now.
_UNREADABLE = (errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENOTDIR, errno.ENXIO, errno.EAGAIN)


class Unreadable(Exception):
    """The fault lies with this one entry. Any other error fails the whole job."""


def is_unreadable(error: OSError) -> bool:
    return error.errno in _UNREADABLE


def open_file(folder: int, name: str) -> int:
    try:
        fd = open_here(folder, name)
    except OSError as error:
        raise Unreadable if is_unreadable(error) else error from None
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise Unreadable
    return fd


def statuses(folder: int, names: list[str]) -> dict[str, os.stat_result]:
    found = {}
    for name in names:
        try:  # noqa: SIM105 (`suppress` would double this loop's time)
            found[name] = os.lstat(name, dir_fd=folder)
        except FileNotFoundError:
            pass
    return found


def mode_of(status: os.stat_result) -> int:
    mode = stat.S_IMODE(status.st_mode)
    if mode & SET_ID and stat.S_ISREG(status.st_mode) and not is_ours(status):
        # A restore writes as the service, whose powers must not go to another's program.
        return mode & ~SET_ID
    return mode


def is_ours(status: os.stat_result) -> bool:
    return (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())


def unlock(root: int, path: str) -> int | None:
    """Give the service back the use of what it owns. Returns the mode before, if that changed."""
    with suppress(OSError), closing(paths.open_beneath(root, path, os.O_PATH)) as fd:
        return unlock_open(fd)
    return None


def unlock_open(fd: int) -> int | None:
    status = os.fstat(fd)
    mode = mode_of(status)
    needed = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
    if status.st_uid != os.geteuid() or mode & needed == needed:
        return None
    os.chmod(reached(fd), mode | needed)
    return mode


def read_entry(add: Add, folder: int, name: str, status: os.stat_result) -> Entry:
    """Hand a file's or a link's content to `add`."""
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", 0, add(BLOB, read_link(folder, name)), False)
    size = status.st_size
    with closing(open_file(folder, name)) as fd:
        if size <= PART_BYTES:
            content = add(BLOB, read(fd, size))
        else:
            content = trees.add_parts(add, _parts(fd, size))
    kind: trees.Kind = "hardlinked" if status.st_nlink > 1 else "file"
    return Entry(kind, mode_of(status), content, size > PART_BYTES)


def read_link(folder: int, name: str) -> bytes:
    try:
        return os.readlink(os.fsencode(name), dir_fd=folder)
    except OSError as error:
        raise Unreadable if error.errno == errno.EINVAL else error from None


def _parts(fd: int, size: int) -> Iterator[bytes]:
    for offset in range(0, size, PART_BYTES):
        length = min(PART_BYTES, size - offset)
        is_hole = length == PART_BYTES and _next_data(fd, offset, size) >= offset + length
        yield ZEROS if is_hole else read(fd, length, offset)


def _next_data(fd: int, offset: int, size: int) -> int:
    try:
        return os.lseek(fd, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return size
