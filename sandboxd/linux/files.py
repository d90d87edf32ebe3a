"""openat2(2) and statx(2)."""

import ctypes
import os
import struct

from sandboxd.linux.libc import AT_EMPTY_PATH, checked, libc, syscall

SYS_OPENAT2 = 437
RESOLVE_NO_SYMLINKS = 0x04
RESOLVE_BENEATH = 0x08
STATX_INO = 0x100
STATX_BTIME = 0x800

_OPEN_HOW = struct.Struct("QQQ")
_STATX = struct.Struct("=I28xQ40xqI164x")


def openat2(directory: int, path: str, flags: int, mode: int, resolve: int) -> int:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("embedded null byte")
    how = _OPEN_HOW.pack(flags | os.O_CLOEXEC, mode, resolve)
    return syscall(SYS_OPENAT2, name, directory, name, how, len(how))


def inode_and_birth(fd: int) -> tuple[int, int]:
    """The birth time is in nanoseconds, and 0 on a file system that keeps none."""
    buffer = ctypes.create_string_buffer(_STATX.size)
    checked(libc.statx(fd, b"", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, buffer), "statx")
    mask, inode, seconds, nanoseconds = _STATX.unpack(buffer)
    return inode, seconds * 10**9 + nanoseconds if mask & STATX_BTIME else 0
