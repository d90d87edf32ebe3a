"""A blank kept ready for each tenant that has lately needed a new cell.

It is the tenant's from the start: moving a process between cgroups is slower than making one.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from sandboxd.admission import Account
from sandboxd.backends.native.blank import Blank

Owner = tuple[str, Account]


class Stock:
    def __init__(
        self, make: Callable[[str, Account], Blank], size: int, idle_seconds: float
    ) -> None:
        self._make = make
        self._size = size
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._wanted: set[Owner] = set()
        self._orders: dict[Owner, tuple[Future[Blank], float]] = {}  # with the time to drop each
        self._maker = ThreadPoolExecutor(1, "blanks")

    @contextmanager
    def blank(self, tenant: str, account: Account) -> Iterator[Blank]:
        """One to use up. If that goes well, another is wanted."""
        owner = (tenant, account)
        yield self._take(owner) or self._make(*owner)
        self._wanted.add(owner)

    def refill(self) -> None:
        """Call this after a reply. Any sooner, it would slow the command that took the last one."""
        if not self._wanted:
            return
        with self._lock:
            while self._wanted:
                owner = self._wanted.pop()
                if owner not in self._orders and len(self._orders) < self._size:
                    order = self._maker.submit(self._make, *owner)
                    self._orders[owner] = (order, time.monotonic() + self._idle_seconds)

    def sweep(self) -> None:
        """A blank that outlived a change of mounts would keep an unmounted disk busy."""
        with self._lock:
            unwanted = [
                owner
                for owner, (order, until) in self._orders.items()
                if order.done() and (time.monotonic() > until or not _is_sound(order))
            ]
        self._drop(unwanted)

    def close(self) -> None:
        with self._lock:
            self._size = 0
        self._drop(list(self._orders))
        self._maker.shutdown()

    def _take(self, owner: Owner) -> Blank | None:
        with self._lock:
            order, _ = self._orders.pop(owner, (None, 0))
        # One that is not yet begun may stand behind many others.
        if not order or order.cancel() or order.exception():
            return None
        if order.result().is_sound():
            return order.result()
        order.result().close()
        return None

    def _drop(self, owners: list[Owner]) -> None:
        for blank in filter(None, map(self._take, owners)):
            blank.close()


def _is_sound(order: Future[Blank]) -> bool:
    return not order.exception() and order.result().is_sound()
