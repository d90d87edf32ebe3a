"""gunicorn's threaded worker, with fewer hand-overs between threads."""

import select
import threading
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

_LINGER_MS = 250


class LingeringWorker(ThreadWorker):
    """A thread stays a moment with a kept-alive connection, since requests come in bursts."""

    def init_process(self) -> None:
        self._may_linger = threading.BoundedSemaphore(self.cfg.threads // 12)
        super().init_process()

    def handle(self, conn: Any) -> Any:
        while (keep := super().handle(conn)) is True and self._next_request_comes(conn):
            pass
        return keep

    def _next_request_comes(self, conn: Any) -> bool:
        if not self.alive or conn.parser.unreader.buf.tell() or not self._may_linger.acquire(False):
            return False
        try:
            poller = select.poll()
            poller.register(conn.sock, select.POLLIN)
            return bool(poller.poll(_LINGER_MS))
        finally:
            self._may_linger.release()
