"""Pseudo-terminals of a devpts instance."""

import fcntl
import os
import struct

TIOCGPTN = 0x80045430
TIOCSPTLCK = 0x40045431


def open_master(devpts: int) -> tuple[int, int]:
    """A new terminal's non-blocking master side, and its number."""
    master = os.open("ptmx", os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK, dir_fd=devpts)
    fcntl.ioctl(master, TIOCSPTLCK, bytes(4))
    return master, struct.unpack("I", fcntl.ioctl(master, TIOCGPTN, bytes(4)))[0]
