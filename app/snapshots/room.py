"""Keeping snapshots and restores above the disk's free-space floor."""

import errno
import os

from app.errors import NoSpace
from app.files.beneath import require_room

# The first step is free: a small snapshot or restore works on a disk that others have filled.
_STEP_BYTES = 4 * 2**20


class Room:
    def __init__(self) -> None:
        self._left = _STEP_BYTES

    def spend(self, fd: int, size: int) -> None:
        """Call this before writing. At the floor it fails as a full disk would."""
        if size > self._left:
            try:
                require_room(fd, _STEP_BYTES)
            except NoSpace as error:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            self._left = _STEP_BYTES
        self._left -= size
