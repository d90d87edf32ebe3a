"""clone3(2), unshare(2), signalfd(2) and capability sets."""

import ctypes
import errno
import itertools
import os
import signal
import struct

from sandboxd.linux.libc import checked, libc

SYS_CLONE3 = 435
LINUX_CAPABILITY_VERSION_3 = 0x20080522
PR_CAPBSET_READ = 23
PR_CAPBSET_DROP = 24
CLONE_PIDFD = 0x1000
CLONE_NEWNS = 0x20000
CLONE_NEWCGROUP = 0x2000000
CLONE_NEWUTS = 0x4000000
CLONE_NEWIPC = 0x8000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
CLONE_INTO_CGROUP = 0x200000000

# PyDLL keeps the interpreter's lock during a call, so the child starts out holding it.
_locked_libc = ctypes.PyDLL(None, use_errno=True)


def clone3(flags: int, cgroup: int | None) -> int | None:
    """Fork a single-threaded process. The parent gets a pidfd, the child None."""
    pidfd = ctypes.c_int(-1)
    flags |= CLONE_PIDFD | (0 if cgroup is None else CLONE_INTO_CGROUP)
    fields = (flags, ctypes.addressof(pidfd), 0, 0, signal.SIGCHLD, 0, 0, 0, 0, 0, cgroup or 0)
    args = struct.pack("11Q", *fields)
    pid = _locked_libc.syscall(ctypes.c_long(SYS_CLONE3), args, ctypes.c_size_t(len(args)))
    return pidfd.value if checked(pid, "clone3") else None


def unshare(flags: int) -> None:
    checked(libc.unshare(flags), "unshare")


def signalfd(number: int) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, {number})
    mask = struct.pack("Q120x", 1 << (number - 1))
    return checked(libc.signalfd(-1, mask, os.O_CLOEXEC), "signalfd")


def capset(mask: int) -> None:
    """Keep only these of the first 32 capabilities, and none to inherit."""
    header = struct.pack("Ii", LINUX_CAPABILITY_VERSION_3, 0)
    checked(libc.capset(header, struct.pack("6I", mask, mask, 0, 0, 0, 0)), "capset")


def empty_bounding_set() -> None:
    # By number up to the kernel's last, since python-prctl names only those of its build.
    for number in itertools.count():
        if libc.prctl(PR_CAPBSET_DROP, number, 0, 0, 0) and ctypes.get_errno() == errno.EINVAL:
            return
        if libc.prctl(PR_CAPBSET_READ, number, 0, 0, 0):
            raise OSError(errno.EPERM, "a capability stayed in the bounding set")
