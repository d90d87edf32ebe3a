"""One change at a time to a name, among all threads, workers and hosts.

The locks are bytes of one file in the storage root. A command could take a lock on anything in its
workspace, and keep it; it cannot reach this file.
"""

import fcntl
import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from app.config import settings
from app.files.beneath import closing

_FLOCK = struct.Struct("hhqqi4x")


def key(folder: int, name: str) -> int:
    """By the folder's inode, so that two workspaces on one folder agree."""
    subject = b"%d/%b" % (os.fstat(folder).st_ino, os.fsencode(name))
    return int.from_bytes(hashlib.blake2b(subject, digest_size=7).digest())


@contextmanager
def held(*keys: int) -> Iterator[None]:
    path = f"{settings().storage_root}/.locks"
    with closing(os.open(path, os.O_RDWR | os.O_CREAT, 0o600)) as locks:
        for offset in sorted(keys):
            wanted = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, offset, 1, 0)
            fcntl.fcntl(locks, fcntl.F_OFD_SETLKW, wanted)
        yield
