"""Reading output costs sandboxd time that no cgroup counts, so a tenant's floods get a share."""

import threading
import time

_SHARE = 0.25  # of one thread
_LONGEST_READ = 0.0005  # Anything above was a wait, for a processor or for a reader.
_CREDIT_SECONDS = 0.02


class Pace:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: dict[str, float] = {}

    def wait(self, tenant: str, began: float) -> None:
        """Call this after a read that `began` then. The pipe fills, and the command waits too."""
        now = time.monotonic()
        with self._lock:
            start = max(self._due.get(tenant, 0), now - _CREDIT_SECONDS)
            self._due[tenant] = due = start + min(now - began, _LONGEST_READ) / _SHARE
        if due > now:
            time.sleep(due - now)
