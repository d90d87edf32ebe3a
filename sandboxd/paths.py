"""Path rules that the API and sandboxd both apply, each for itself."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sandboxd.linux.files import RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS, inode_and_birth, openat2
from sandboxd.linux.libc import AT_FDCWD

WORKSPACE = "/workspace"
HOME = "/home/paddock"
# Each cell has these to itself, empty and writable.
SCRATCH = ("/tmp", HOME, "/dev/shm")
CONTAINER_LINK = "/.paddock"  # where a container finds its FIFOs
KERNEL_FOLDERS = ("/proc", "/sys", "/dev", "/run", "/etc")
PROGRAM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it. `app-old` does not lie in `app`."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def first_overlap(path: str, folders: Iterable[str]) -> str | None:
    return next((f for f in folders if within(path, f) or within(f, path)), None)


def outermost(folders: Iterable[str]) -> list[str]:
    """The folders that lie in no other of the list."""
    kept: list[str] = []
    for folder in sorted(set(folders), key=lambda path: path.split("/")):
        if not kept or not within(folder, kept[-1]):
            kept.append(folder)
    return kept


def is_plain(path: str) -> bool:
    """Whether a relative path only goes down, and is spelled in the one shortest way."""
    return "\0" not in path and not {"", ".", ".."}.intersection(path.split("/"))


def is_plain_absolute(path: str) -> bool:
    return path.startswith("/") and is_plain(path[1:])


def open_host(path: str, flags: int = os.O_PATH | os.O_DIRECTORY) -> int:
    """Open an absolute path that has no symlink in it."""
    return openat2(AT_FDCWD, path, flags, 0, RESOLVE_NO_SYMLINKS)


def open_beneath(directory: int, path: str, flags: int, mode: int = 0) -> int:
    """Open a relative path. No link, and no rename meanwhile, leads out of `directory`."""
    return openat2(directory, path or ".", flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS)


def identity(fd: int) -> str:
    """What tells a folder from a later one of the same name: ext4 reuses inode numbers."""
    return "{}:{}".format(*inode_and_birth(fd))


def identity_at(path: str) -> str:
    fd = open_host(path)
    try:
        return identity(fd)
    finally:
        os.close(fd)


@contextmanager
def socket_address(path: str) -> Iterator[str]:
    """An address for `path` that fits in sockaddr_un's 108 bytes, however deep it lies."""
    folder, name = os.path.split(path)
    fd = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{fd}/{name}"
    finally:
        os.close(fd)


def code_folders() -> list[str]:
    """Where this installation's own code lies."""
    folders = [str(Path(__file__).resolve().parent.parent)]
    return folders + ([sys.prefix] if sys.prefix != sys.base_prefix else [])


def container_target_fault(target: str) -> str | None:
    """Why a container cannot see its workspace at `target`, if it cannot."""
    if not is_plain_absolute(target):
        return "must be an absolute path other than /"
    reserved = first_overlap(target, (*KERNEL_FOLDERS, *PROGRAM_FOLDERS, *SCRATCH, CONTAINER_LINK))
    if reserved and not within(target, "/usr/src"):
        return f"may not cover or lie in the system folder {reserved}"
    return None
