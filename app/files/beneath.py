"""Opening things beneath a workspace's root, and saying why that failed."""

import ctypes
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from app.errors import ApiError, Conflict, Forbidden, InvalidPath, NoSpace, NotFound, TooLarge
from app.files.names import quoted, shown
from sandboxd import paths

# A command can hold a lease on a file, or put a FIFO in its place: no open may wait.
_READ_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY

_RENAME_NOREPLACE = 1
_libc = ctypes.CDLL(None, use_errno=True)

_NO_SPACE = (
    NoSpace,
    "no_space",
    "was not changed: the disk is full, or down to what must stay free (PADDOCK_MIN_FREE_MB). "
    "Delete something first",
)
_CLOSED = (Forbidden, "permission_denied", "is closed to the service. Change its permissions")
_BUSY = (Conflict, "busy", "is in use or is being moved. Try again")
_FAULTS: dict[int | None, tuple[type[ApiError], str, str]] = {
    errno.ENOENT: (NotFound, "file_not_found", "does not exist"),
    errno.EEXIST: (Conflict, "already_exists", "exists already"),
    errno.EISDIR: (Conflict, "is_a_folder", "is a folder"),
    errno.ENOTDIR: (Conflict, "not_a_folder", "is not a folder"),
    errno.ENOTEMPTY: (Conflict, "folder_not_empty", "is a folder that is not empty"),
    errno.ELOOP: (InvalidPath, "invalid_path", "leads through a symlink, which is never followed"),
    errno.ENAMETOOLONG: (InvalidPath, "invalid_path", "is too long for its file system"),
    errno.EXDEV: (Conflict, "other_file_system", "is on another file system, or was just moved"),
    errno.EFBIG: (TooLarge, "too_large", "would be too large for its file system"),
    errno.EROFS: (Forbidden, "permission_denied", "lies on a read-only file system"),
    errno.ENOSPC: _NO_SPACE,
    errno.EDQUOT: _NO_SPACE,
    errno.EACCES: _CLOSED,
    errno.EPERM: _CLOSED,
    errno.EAGAIN: _BUSY,
    errno.EBUSY: _BUSY,
}


@contextmanager
def closing(fd: int) -> Iterator[int]:
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def explained(root: int, path: str) -> Iterator[None]:
    """Turns what the kernel says about `path` into an error for the caller."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR) and (obstacle := _obstacle(root, path)):
            raise obstacle from error
        if error.errno not in _FAULTS:
            raise
        kind, code, fault = _FAULTS[error.errno]
        raise kind(f"{quoted(path)} {fault}.", code) from error


def open_folder(root: int, path: str) -> int:
    return paths.open_beneath(root, path, os.O_DIRECTORY)


def nearest_folder(root: int, path: str) -> tuple[str, int]:
    """The deepest folder on the way to `path` that exists, and its descriptor."""
    while path:
        with suppress(FileNotFoundError):
            return path, open_folder(root, path)
        path = path.rpartition("/")[0]
    return "", os.dup(root)


def open_file(root: int, path: str) -> tuple[int, os.stat_result]:
    """An ordinary file with one name, open for reading. Nothing else is ever opened."""
    with closing(paths.open_beneath(root, path, os.O_PATH)) as handle:
        status = os.fstat(handle)
        require_ordinary(path, status)
        return os.open(reached(handle), _READ_FLAGS), status


def open_here(folder: int, name: str) -> int:
    """For reading what a listing has just shown. It may have become anything but a link."""
    return os.open(name, _READ_FLAGS | os.O_NOFOLLOW, dir_fd=folder)


def chunks(fd: int, offset: int, count: int, each: int = 2**18) -> Iterator[bytes]:
    while count and (chunk := os.pread(fd, min(count, each), offset)):
        offset, count = offset + len(chunk), count - len(chunk)
        yield chunk


def read(fd: int, count: int, offset: int = 0) -> bytes:
    """Fewer bytes only where the file ends: a network file system may return less at a time."""
    return b"".join(chunks(fd, offset, count, count))


def write_all(fd: int, content: Iterable[bytes]) -> int:
    size = 0
    for chunk in content:
        size += len(chunk)
        rest = memoryview(chunk)
        while rest:
            rest = rest[os.write(fd, rest) :]
    return size


def sync_file_system(fd: int) -> None:
    """One flush for a whole tree: an fsync for each file would take many times as long."""
    if _libc.syncfs(fd):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))


def rename(old: int, old_name: str, new: int, new_name: str, overwrite: bool) -> None:
    if not overwrite:
        source, target = os.fsencode(old_name), os.fsencode(new_name)
        if _libc.renameat2(old, source, new, target, _RENAME_NOREPLACE) == 0:
            return
        # NFS lacks the flag, and says so only once the kernel has found the name free.
        if (code := ctypes.get_errno()) != errno.EINVAL:
            raise OSError(code, os.strerror(code))
    os.rename(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)


def reached(fd: int) -> str:
    """A path to the very thing that `fd` holds, for calls that take no such descriptor."""
    return f"/proc/self/fd/{fd}"


def status_of(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def require_ordinary(path: str, status: os.stat_result) -> None:
    if stat.S_ISLNK(status.st_mode):
        raise OSError(errno.ELOOP, "a symlink")
    if stat.S_ISDIR(status.st_mode):
        raise InvalidPath(f"{quoted(path)} is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        raise InvalidPath(f"{quoted(path)} is a special file (a FIFO, a socket or a device).")
    if status.st_nlink > 1:
        raise InvalidPath(
            f"{quoted(path)} has several hard links, and another may lie outside the workspace. "
            "Replace it with a copy."
        )


def _obstacle(root: int, path: str) -> ApiError | None:
    """The link or file that stands where `path` needs a folder, if it is still there."""
    parts = path.split("/")
    with suppress(OSError):
        for depth in range(1, len(parts) + 1):
            reach = "/".join(parts[:depth])
            with closing(paths.open_beneath(root, reach, os.O_PATH | os.O_NOFOLLOW)) as handle:
                mode = os.fstat(handle).st_mode
                if stat.S_ISLNK(mode):
                    target = shown(os.readlink("", dir_fd=handle))
                    return InvalidPath(
                        f"{quoted(reach)} is a symlink to `{target}`. Links are never followed: "
                        "use the target's own path."
                    )
                if not stat.S_ISDIR(mode):
                    return InvalidPath(f"{quoted(reach)} is a file, not a folder.")
    return None
