"""Periodic work. A feature's `chores.py` lists it as CHORES: (seconds, function) pairs.

Every API process runs every chore, so a chore must bear running twice at once.
"""

import logging
import threading
import time
from collections.abc import Callable

from app import features
from app.errors import ApiError

log = logging.getLogger(__name__)


def start() -> None:
    for module in features.modules("chores"):
        for chore in module.CHORES:
            threading.Thread(target=_repeat, args=chore, daemon=True).start()


def _repeat(seconds: float, chore: Callable[[], object]) -> None:
    time.sleep(min(seconds, 5))
    failures = 0
    while True:
        try:
            chore()
            failures = 0
        except ApiError as error:
            # One failure is usual while the service stops, and a lasting one needs saying once.
            if (failures := failures + 1) == 3:
                log.warning("%s: %s", chore.__name__, error.message)
        except Exception:
            log.exception("%s failed", chore.__name__)
        time.sleep(seconds)
