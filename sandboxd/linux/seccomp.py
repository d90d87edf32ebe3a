"""Loading a compiled seccomp filter, and answering its notifications."""

import ctypes
import fcntl
import struct
from typing import NamedTuple

from sandboxd.linux.libc import syscall

SECCOMP_SET_MODE_FILTER = 1
SECCOMP_FILTER_FLAG_NEW_LISTENER = 1 << 3
SECCOMP_USER_NOTIF_FLAG_CONTINUE = 1
SECCOMP_IOCTL_NOTIF_RECV = 0xC0502100
SECCOMP_IOCTL_NOTIF_SEND = 0xC0182101

_NOTIF = struct.Struct("=QI4xi12x6Q")


class Notification(NamedTuple):
    id: int
    pid: int
    number: int
    arguments: list[int]


def load(sys_seccomp: int, program: bytes, *, listen: bool) -> int | None:
    """Returns the listener's descriptor, if one is asked for."""
    code = ctypes.create_string_buffer(program, len(program))
    fprog = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    flags = SECCOMP_FILTER_FLAG_NEW_LISTENER if listen else 0
    listener = syscall(sys_seccomp, "seccomp", SECCOMP_SET_MODE_FILTER, flags, fprog)
    return listener if listen else None


def receive(listener: int) -> Notification:
    buffer = bytearray(_NOTIF.size)
    fcntl.ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, buffer)
    identifier, pid, number, *arguments = _NOTIF.unpack(buffer)
    return Notification(identifier, pid, number, arguments)


def answer(listener: int, call: Notification, error: int) -> None:
    """Fail the call with `error`, or with 0 let the kernel go on with it."""
    flags = 0 if error else SECCOMP_USER_NOTIF_FLAG_CONTINUE
    fcntl.ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, struct.pack("=QqiI", call.id, 0, -error, flags))
