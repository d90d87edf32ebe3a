"""How many of something each tenant may have at once."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from sandboxd.protocol.frames import Refused


class Quota:
    def __init__(self, limit: int, what: str) -> None:
        self._limit = limit
        self._what = what
        self._lock = threading.Lock()
        self._held: Counter[str] = Counter()

    def __len__(self) -> int:
        with self._lock:
            return self._held.total()

    def acquire(self, tenant: str) -> None:
        with self._lock:
            if self._held[tenant] >= self._limit:
                message = f"A tenant has at most {self._limit} {self._what} at once. Let one end."
                raise Refused("too_many", message)
            self._held[tenant] += 1

    def release(self, tenant: str) -> None:
        with self._lock:
            self._held[tenant] -= 1
            if not self._held[tenant]:
                del self._held[tenant]

    @contextmanager
    def slot(self, tenant: str) -> Iterator[None]:
        self.acquire(tenant)
        try:
            yield
        finally:
            self.release(tenant)
