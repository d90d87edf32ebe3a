"""The free-space floor.

Below it, each workspace may write a little more. One that writes past that is stopped, and runs
nothing until there is room again, while the others go on.
"""

import shutil
import threading
from collections import Counter
from contextlib import suppress

from sandboxd.admission import Site
from sandboxd.backends import processes
from sandboxd.backends.cell import Cell
from sandboxd.protocol.frames import Refused

_SHARES = 32


class DiskGuard:
    def __init__(self, min_free_mb: int) -> None:
        self._floor = min_free_mb * 2**20
        self._allowance = self._floor // _SHARES
        self._lock = threading.Lock()
        self._written: dict[Cell, int | None] = {}  # when last counted; None while there is room
        self._stopped: set[Cell] = set()
        self._spent: Counter[str] = Counter()  # by root, since the floor was crossed

    def refusal(self) -> Refused:
        return Refused(
            "no_space",
            f"Under {self._floor // 2**20} MiB of the disk is free and this workspace was filling "
            "it, so its commands are stopped. Restore a snapshot, or delete files through the API.",
        )

    def check(self, site: Site) -> None:
        if self._spent[site.root.path] > self._allowance and self._low(site):
            raise self.refusal()

    def watch(self, cell: Cell) -> None:
        low = self._low(cell.site)
        with self._lock:
            self._written[cell] = None
            self._count(cell, low)

    def has_stopped(self, cell: Cell) -> bool:
        return cell in self._stopped

    def release(self, cell: Cell) -> bool:
        """Call this before the cell is closed. Returns whether the guard had stopped it."""
        with self._lock:
            if self._written.get(cell) is not None:
                self._count(cell, low=True)
            self._written.pop(cell, None)
            stopped = self.has_stopped(cell)
            self._stopped.discard(cell)
        return stopped

    def sweep(self) -> None:
        for cell in list(self._written):
            low = self._low(cell.site)
            with self._lock:
                if cell in self._written and self._count(cell, low) > self._allowance:
                    self._stopped.add(cell)
                    cell.kill()

    def _count(self, cell: Cell, low: bool) -> int:
        root, before = cell.site.root.path, self._written[cell]
        if not low:
            self._written[cell] = None
            self._spent.pop(root, None)
            return 0
        self._written[cell] = now = processes.written_bytes(cell.proc)
        self._spent[root] += 0 if before is None else max(0, now - before)
        return self._spent[root]

    def _low(self, site: Site) -> bool:
        """Never under the lock, which every command takes: a network mount can hang."""
        with suppress(OSError):
            return shutil.disk_usage(site.root.path).free < self._floor
        return False
