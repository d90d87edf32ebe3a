"""Refusing hard links in a write_no_delete workspace.

Landlock lets a link be made within one folder. A filter cannot refuse them all, because POSIX
semaphores are made by linking in /dev/shm, so the cell's first process judges each call. A program
that wins a race against this check gains a second name for a file, and can remove neither.
"""

import ctypes
import errno
import os
from contextlib import suppress

from sandboxd.linux import seccomp
from sandboxd.linux.libc import AT_FDCWD

_PATH_MAX = 4096


def judge_next(listener: int, sys_linkat: int) -> None:
    with suppress(OSError):  # The caller may be killed at any point.
        call = seccomp.receive(listener)
        seccomp.answer(listener, call, 0 if _in_scratch(call, sys_linkat) else errno.EPERM)


def _in_scratch(call: seccomp.Notification, sys_linkat: int) -> bool:
    at, address = (
        call.arguments[2:4] if call.number == sys_linkat else (AT_FDCWD, call.arguments[1])
    )
    at = ctypes.c_int(at).value
    base = f"/proc/{call.pid}/" + ("cwd" if at == AT_FDCWD else f"fd/{at}")
    try:
        with open(f"/proc/{call.pid}/mem", "rb", buffering=0) as memory:
            name = os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0]
        folder = os.path.dirname(os.path.join(base, os.fsdecode(name)))
        return os.stat(folder).st_dev == os.stat("/tmp").st_dev
    except (OSError, OverflowError):
        return False
