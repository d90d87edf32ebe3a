"""Who is on the other end of a Unix socket, and the loopback interface."""

import fcntl
import socket
import struct

SO_PEERGROUPS = 59
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def peer_credentials(connection: socket.socket) -> tuple[int, int, tuple[int, ...]]:
    """The uid, gid and supplementary groups that the peer had when it connected."""
    ucred = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    _, uid, gid = struct.unpack("iII", ucred)
    groups = connection.getsockopt(socket.SOL_SOCKET, SO_PEERGROUPS, 1024)
    return uid, gid, tuple(memoryview(groups).cast("I"))


def loopback_up() -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
