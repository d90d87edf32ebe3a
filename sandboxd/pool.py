"""Warm cells, each kept for the one site that it was made for."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sandboxd.admission import Site
from sandboxd.backends.cell import Cell, CellLost, Shell
from sandboxd.protocol.frames import Refused


class Pool:
    def __init__(self, create: Callable[[Site], Cell], size: int, idle_seconds: float) -> None:
        self._create = create
        self._size = size
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._since: dict[Cell, float] = {}  # oldest first
        self._by_workspace: dict[str, list[Cell]] = {}
        # Tearing down namespaces takes milliseconds, for which no command should wait.
        self._closer = ThreadPoolExecutor(4, "closer")
        self._backlog = threading.Semaphore(size)

    def __len__(self) -> int:
        return len(self._since)

    def borrow(self, site: Site) -> tuple[Cell, Shell]:
        """A cell that no one else uses, and a started shell in it."""
        while True:
            warm = self._take(site)
            cell = warm or self._create(site)
            try:
                return cell, cell.take_shell()
            except CellLost:
                self._discard(cell)
                if not warm:
                    raise Refused(
                        "sandbox_unavailable", "No shell starts in the sandbox."
                    ) from None

    def give_back(self, cell: Cell) -> None:
        with self._lock:
            self._since[cell] = time.monotonic()
            self._by_workspace.setdefault(cell.site.policy.workspace, []).append(cell)
            oldest = self._remove(next(iter(self._since))) if len(self) > self._size else None
        if oldest:
            self._discard(oldest)

    def warm(self, cell: Cell) -> None:
        """Start the next shell of a cell that was given back, unless it is taken already."""
        with cell.lock, suppress(CellLost):  # Its next borrower finds that out again.
            if cell in self._since:
                cell.prepare()

    def has_room_for(self, site: Site) -> bool:
        return site.policy.workspace in self._by_workspace or len(self) < self._size

    def keep_warm(self, site: Site) -> None:
        """See that a cell waits for this site, and start its idle time anew."""
        self.give_back(self._take(site) or self._create(site))

    def sweep(self) -> None:
        self._drop_older_than(time.monotonic() - self._idle_seconds)

    def close(self) -> None:
        self._drop_older_than(float("inf"))
        self._closer.shutdown()

    def _take(self, site: Site) -> Cell | None:
        while True:
            with self._lock:
                waiting = self._by_workspace.get(site.policy.workspace)
                if not waiting:
                    return None
                cell = self._remove(waiting[-1])
            if cell.site == site:
                return cell
            self._discard(cell)

    def _remove(self, cell: Cell) -> Cell:
        del self._since[cell]
        workspace = cell.site.policy.workspace
        self._by_workspace[workspace].remove(cell)
        if not self._by_workspace[workspace]:
            del self._by_workspace[workspace]
        return cell

    def _drop_older_than(self, moment: float) -> None:
        with self._lock:
            old = [self._remove(c) for c, since in list(self._since.items()) if since < moment]
        for cell in old:
            self._discard(cell)

    def _discard(self, cell: Cell) -> None:
        self._backlog.acquire()
        self._closer.submit(cell.close).add_done_callback(lambda _: self._backlog.release())
