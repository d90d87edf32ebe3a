"""How often, and how many at once, a tenant may ask."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import cache

from limits import RateLimitItemPerMinute
from limits.errors import StorageError
from limits.storage import storage_from_string
from limits.strategies import FixedWindowRateLimiter

from app.config import settings
from app.errors import TooMany, Unavailable

_lock = threading.Lock()
_in_flight: Counter[str] = Counter()


@cache
def _limiter(url: str) -> FixedWindowRateLimiter:
    return FixedWindowRateLimiter(storage_from_string(url, wrap_exceptions=True))


def count_request(tenant_id: str) -> None:
    _count(settings().requests_per_minute, "requests", tenant_id)


def count_failed_sign_in(address: str) -> None:
    """Valid keys never come here, so no one can lock out others behind the same proxy."""
    _count(settings().failed_sign_ins_per_minute, "failed sign-ins", address)


def _count(per_minute: int, what: str, who: str) -> None:
    limiter, limit = _limiter(settings().rate_limit_url), RateLimitItemPerMinute(per_minute)
    try:
        if limiter.hit(limit, what, who):
            return
        reset = limiter.get_window_stats(limit, what, who).reset_time
    except StorageError as cause:
        message = "The rate limiter's store did not answer. Try again shortly."
        raise Unavailable(message, "registry_unavailable") from cause
    error = TooMany(f"Over the limit of {per_minute} {what} a minute. Wait for Retry-After.")
    error.retry_after = max(1, math.ceil(reset - time.time()))
    raise error


def take_slot(tenant_id: str) -> Callable[[], None]:
    """A share of this process's threads. Returns what gives it back."""
    most = max(1, settings().threads // 3)
    with _lock:
        if _in_flight[tenant_id] >= most:
            raise TooMany(f"A tenant has at most {most} requests and streams open at once.")
        _in_flight[tenant_id] += 1

    def release() -> None:
        with _lock:
            _in_flight[tenant_id] -= 1

    return release
