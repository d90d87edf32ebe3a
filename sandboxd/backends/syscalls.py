"""The system calls that a command of either backend is refused, with the reason for each."""

import errno
import os
import socket
import stat
from collections.abc import Iterator
from typing import NamedTuple

from sandboxd.linux import processes as ns

# System calls that fail whatever their arguments: (errno, reason, names).
DENIED_CALLS = (
    (errno.EPERM, "a new namespace brings new capabilities", "unshare setns"),
    (
        errno.EPERM,
        "the cell's mounts are final",
        "mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick "
        "mount_setattr open_tree_attr",
    ),
    (errno.EPERM, "a handle opens a file by no path", "open_by_handle_at name_to_handle_at"),
    (errno.EPERM, "keyrings belong to the account, not the cell", "add_key keyctl request_key"),
    (errno.EPERM, "frequent ways into the kernel", "bpf perf_event_open userfaultfd fanotify_init"),
    (
        errno.EPERM,
        "the host's business",
        "syslog acct quotactl quotactl_fd reboot swapon swapoff kexec_load kexec_file_load "
        "init_module finit_module delete_module",
    ),
    (
        errno.ENOSYS,
        "its operations pass by this filter",
        "io_uring_setup io_uring_enter io_uring_register",
    ),
    (errno.ENOSYS, "their flags lie in memory, unseen; callers fall back", "clone3 openat2"),
    (errno.ENOSYS, "a queue would outlast its command unseen", "mq_open"),
)

# Calls newer than libseccomp 2.5. From 424 up, every architecture numbers them alike.
NEW_CALLS = {"fchmodat2": 452, "open_tree_attr": 467}

NAMESPACE_FLAGS = (
    *(ns.CLONE_NEWNS, ns.CLONE_NEWCGROUP, ns.CLONE_NEWUTS, ns.CLONE_NEWIPC),
    *(ns.CLONE_NEWUSER, ns.CLONE_NEWPID, ns.CLONE_NEWNET),
)

# Others, vsock among them, are not all bound by the network namespace.
SOCKET_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)

# A set-id file in a workspace would hand the service's account to the host's other users.
SET_ID_BITS = (stat.S_ISUID, stat.S_ISGID)
MODE_ARGUMENT = {
    **{"chmod": 1, "fchmod": 1, "fchmodat": 2, "fchmodat2": 2},
    **{"creat": 1, "mknod": 1, "mknodat": 2},
}
FLAGS_ARGUMENT = {"open": 1, "openat": 2}  # the mode follows the flags

# Later commands inherit the first process's limits and priorities: (call, argument, value).
AIMED_AT_INIT = (
    ("prlimit64", 0, 1),
    ("sched_setaffinity", 0, 1),
    ("sched_setattr", 0, 1),
    ("sched_setparam", 0, 1),
    ("sched_setscheduler", 0, 1),
    ("setpriority", 1, 1),
    ("setpriority", 0, 2),  # PRIO_USER
    ("ioprio_set", 1, 1),
    ("ioprio_set", 0, 3),  # IOPRIO_WHO_USER
)

_INT = 0xFFFFFFFF  # The kernel ignores the upper half of an int, so a comparison must too.
_O_TMPFILE_BIT = os.O_TMPFILE & ~os.O_DIRECTORY
_FALLOC_FL_PUNCH_HOLE = 0x2


class Condition(NamedTuple):
    """As libseccomp has it. For MASKED_EQ, `value` is the mask and `second` the result."""

    argument: int
    comparison: str
    value: int
    second: int = 0


class Denial(NamedTuple):
    name: str
    conditions: tuple[Condition, ...] = ()
    code: int = errno.EPERM


def int_is(argument: int, value: int) -> Condition:
    return Condition(argument, "MASKED_EQ", _INT, value)


def _has(argument: int, bit: int) -> Condition:
    return Condition(argument, "MASKED_EQ", bit, bit)


def denials() -> Iterator[Denial]:
    for code, _reason, names in DENIED_CALLS:
        yield from (Denial(name, (), code) for name in names.split())
    yield from (Denial("clone", (_has(0, flag),)) for flag in NAMESPACE_FLAGS)
    highest = max(SOCKET_FAMILIES)
    others = [
        Condition(0, "EQ", family) for family in range(highest) if family not in SOCKET_FAMILIES
    ]
    for name in ("socket", "socketpair"):
        for family in (Condition(0, "GT", highest), *others):
            yield Denial(name, (family,), errno.EAFNOSUPPORT)
    for bit in SET_ID_BITS:
        yield from (Denial(name, (_has(mode, bit),)) for name, mode in MODE_ARGUMENT.items())
        for name, flags in FLAGS_ARGUMENT.items():
            for creates in (os.O_CREAT, _O_TMPFILE_BIT):
                yield Denial(name, (_has(flags, creates), _has(flags + 1, bit)))
    yield from (Denial(name, (int_is(*aim),)) for name, *aim in AIMED_AT_INIT)
    # One call could take a whole disk before the free-space floor sees it. Callers write instead.
    reserves = Condition(1, "MASKED_EQ", _FALLOC_FL_PUNCH_HOLE, 0)
    yield Denial("fallocate", (reserves,), errno.EOPNOTSUPP)
