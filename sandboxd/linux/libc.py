"""The C library, and the one place where errno becomes an exception."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long

AT_FDCWD = -100
AT_SYMLINK_NOFOLLOW = 0x100
AT_EMPTY_PATH = 0x1000
AT_RECURSIVE = 0x8000


def checked(result: int, subject: str | bytes) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), os.fsdecode(subject))
    return result


def syscall(number: int, subject: str | bytes, *arguments: object) -> int:
    # syscall(2) is variadic, so a bare int would leave half of its register undefined.
    wide = [ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)]
    return checked(libc.syscall(*wide), subject)
