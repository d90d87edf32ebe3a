"""Moving output takes time that no cgroup counts, here and in the API. A tenant gets a share."""

import threading
import time

_SHARE = 0.25  # of one thread
_LONGEST_READ = 0.0005  # Anything above was a wait, for a processor or for a reader.


class Pace:
    def __init__(self, credit_seconds: float = 0.02) -> None:
        self._credit = credit_seconds
        self._lock = threading.Lock()
        self._due: dict[str, float] = {}

    def wait(self, tenant: str, began: float) -> None:
        """Call this after a read that `began` then. The pipe fills, and the command waits too."""
        self.spend(tenant, min(time.monotonic() - began, _LONGEST_READ) / _SHARE)

    def spend(self, tenant: str, seconds: float) -> None:
        """Returns once all that the tenant has spent, less its credit, has passed."""
        now = time.monotonic()
        with self._lock:
            self._due[tenant] = due = max(self._due.get(tenant, 0), now - self._credit) + seconds
        if due > now:
            time.sleep(due - now)
