"""gunicorn's hooks around a request. The second runs once the answer is sent, so it delays none."""

import logging
import random
import time
from functools import cache
from http import HTTPMethod
from typing import Any

from prometheus_client import Counter, Histogram

from app.web.edge import SUMMARY
from sandboxd import logs

log = logging.getLogger(__name__)

_METHODS = frozenset(HTTPMethod)
_ANSWERS = Counter(
    "paddock_requests", "Requests answered", ("method", "route", "status", "code"), registry=None
)
_SECONDS = Histogram(
    "paddock_request_seconds",
    "From a request's head to its answer's last byte",
    ("method", "route"),
    buckets=(0.0025, 0.01, 0.05, 0.25, 1, 5, 30, 120),
    registry=None,
)


def begin(_worker: object, request: Any) -> None:
    request.began = time.perf_counter()
    logs.request_id.set(random.randbytes(8).hex())


def end(_worker: object, request: Any, environ: dict[str, Any], response: Any) -> None:
    seconds = time.perf_counter() - request.began
    # No path, query or header: callers choose those, and may put a secret in them.
    if summary := environ.get(SUMMARY):
        method = request.method if request.method in _METHODS else "other"
        status = response.status_code
        answers, durations = _series(method, summary["route"], status, summary.get("code", ""))
        answers.inc()
        durations.observe(seconds)
        if log.isEnabledFor(logging.INFO):
            summary.update(method=method, status=status, ms=round(seconds * 1000, 2))
            logs.write("info", "app", "request", summary)
    logs.request_id.set("")


@cache
def _series(method: str, route: str, status: int, code: str) -> tuple[Counter, Histogram]:
    return _ANSWERS.labels(method, route, status, code), _SECONDS.labels(method, route)
