"""The free-space floor: the last of a disk is for the database, and for what is there already."""

import errno
import os

from app.config import settings

# Others fill the disk too, so it is looked at again after this much.
_STEP_BYTES = 4 * 2**20


class Room:
    """For one job, whose first `free` bytes may go below the floor."""

    def __init__(self, free: int = 0) -> None:
        self._left = free

    def spend(self, fd: int, size: int) -> None:
        """Call this before writing. At the floor it fails as a full disk would."""
        if size > self._left:
            disk = os.fstatvfs(fd)
            floor = min(settings().min_free_mb * 2**20, disk.f_blocks * disk.f_frsize // 20)
            spare = disk.f_bavail * disk.f_frsize - floor if floor else max(size, _STEP_BYTES)
            if size > spare:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self._left = min(spare, _STEP_BYTES)
        self._left -= size
