"""gunicorn's threaded worker, which here spends no thread on a client that has asked nothing."""

import json
import re
import resource
import select
import selectors
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from gunicorn.http import errors
from gunicorn.workers.gthread import TConn, ThreadWorker

from app.errors import ApiError
from app.web.pacing import PacedSocket, Patience, WaitingRoom
from sandboxd.host import ConfigurationError, from_environment

_LINGER_MS = 250
_STOPPING_SECONDS = 1
_WITHHELD_SECONDS = 1
# A head's end, or a start that no request has: either way the parser can now answer.
_DECIDED = re.compile(rb"\n\r?\n|\A[^A-Za-z\r\n]")
_LONGEST_GATHERED = 2**15
_MOST_DISCARDED = 2**20
# gunicorn copies all that it has received and not yet handed out, at each read of a body.
_RECEIVED_AT_ONCE = 2**16
# A new connection is parked too, and must outlast the arrival of a few more.
_ALWAYS_PARKED = 64
_STATUSES = {errors.LimitRequestLine: 414, errors.LimitRequestHeaders: 431}
_REFUSAL_HEADERS = "Content-Type: application/json\r\nConnection: close\r\n"


class LingeringWorker(ThreadWorker):
    """Heads are gathered, and connections closed, by the main loop, which never waits for one.

    A thread stays a moment with a kept-alive connection, since requests come in bursts.
    """

    def init_process(self) -> None:
        if self.cfg.is_ssl:
            raise ConfigurationError("The API speaks plain HTTP. conf/nginx.conf adds TLS.")
        self.cfg.set("sendfile", False)  # It would go round the socket's allowance.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._seconds = from_environment(Patience).seconds
        self._room = WaitingRoom(max(1, self.cfg.threads // 6))
        self._may_linger = threading.BoundedSemaphore(self.cfg.threads // 12)
        self._parked: dict[Any, float] = {}  # since when, oldest first
        self._withheld: deque[tuple[float, Any, Future[Any]]] = deque()  # until when
        super().init_process()

    def accept(self, listener: Any) -> None:
        """Several at once: in a busy round of events, each open connection gets a turn."""
        with suppress(BlockingIOError, ConnectionAbortedError):
            for _ in range(min(_ALWAYS_PARKED, self.worker_connections - self.nr_conns)):
                accepted, address = listener.accept()
                client = PacedSocket(accepted, self._seconds, self._room)
                conn = TConn(self.cfg, client, address, listener.getsockname())
                conn.init()
                conn.parser.unreader.max_body_chunk = _RECEIVED_AT_ONCE
                self.nr_conns += 1
                self.enqueue_req(conn)

    def enqueue_req(self, conn: Any) -> None:
        if _gather_head(conn):
            self._unpark(conn)
            super().enqueue_req(conn)
        else:
            self._park(conn, self.enqueue_req)

    def handle(self, conn: Any) -> Any:
        while True:
            conn.sock.allowance = self._seconds
            keep = super().handle(conn)
            if keep is not True or conn.sock.withheld or not self._next_request_comes(conn):
                return keep

    def finish_request(self, conn: Any, fs: Future[Any]) -> None:
        if conn.sock.withheld is not None:
            self._withheld.append((time.monotonic() + _WITHHELD_SECONDS, conn, fs))
            return
        if fs.cancelled() or fs.exception() or fs.result():
            super().finish_request(conn, fs)
            return
        # Closing with bytes unread would reset the connection, and lose the client its answer.
        try:
            conn.sock.shutdown(socket.SHUT_WR)
        except OSError:
            self._drop(conn)
        else:
            conn.discarded = 0
            self._park(conn, self._discard)

    def handle_error(self, req: Any, client: Any, addr: Any, exc: BaseException) -> None:
        """What is not HTTP is refused in the API's own format."""
        if req is not None or not isinstance(exc, errors.ParseException):
            super().handle_error(req, client, addr, exc)
            return
        status = HTTPStatus(_STATUSES.get(type(exc), 400))
        message = f"The request is not HTTP that this server takes: {str(exc)[:200]}"
        body = json.dumps(ApiError(message, status.name.lower()).body())
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\n"
        with suppress(OSError):
            client.sendall(f"{head}{_REFUSAL_HEADERS}\r\n{body}".encode())

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        held, most = self._withheld, self.worker_connections // 2
        super().wait_for_and_dispatch_events(min(timeout, 0.05) if held else timeout)
        while held and (held[0][0] < time.monotonic() or len(held) > most):
            _, conn, done = held.popleft()
            try:
                conn.sock.send_withheld()
            except OSError:
                self._drop(conn)
            else:
                self.finish_request(conn, done)

    def murder_pending(self) -> None:
        """Runs after each round of events."""
        overdue = time.monotonic() - (self._seconds if self.alive else _STOPPING_SECONDS)
        while self._parked:
            conn, since = next(iter(self._parked.items()))
            full = self.nr_conns >= self.worker_connections and len(self._parked) > _ALWAYS_PARKED
            if since > overdue and not full:
                return
            self._drop(conn)

    def _next_request_comes(self, conn: Any) -> bool:
        if not self.alive or conn.parser.unreader.buf.tell() or not self._may_linger.acquire(False):
            return False
        try:
            poller = select.poll()
            poller.register(conn.sock, select.POLLIN)
            return bool(poller.poll(_LINGER_MS)) and _gather_head(conn)
        finally:
            self._may_linger.release()

    def _discard(self, conn: Any) -> None:
        if (data := conn.sock.arrived(2**16)) is not None:
            conn.discarded += len(data)
            if not data or conn.discarded > _MOST_DISCARDED:
                self._drop(conn)

    def _park(self, conn: Any, when_readable: Callable[[Any], None]) -> None:
        if conn not in self._parked:
            self._parked[conn] = time.monotonic()
            self.poller.register(conn.sock, selectors.EVENT_READ, lambda _: when_readable(conn))

    def _unpark(self, conn: Any) -> None:
        if self._parked.pop(conn, None) is not None:
            self.poller.unregister(conn.sock)

    def _drop(self, conn: Any) -> None:
        self._unpark(conn)
        self.nr_conns -= 1
        conn.close()


def _gather_head(conn: Any) -> bool:
    """Hands the parser what has arrived. True once a thread has something to do."""
    unreader = conn.parser.unreader
    held = unreader.take_buffered()
    more = None if _DECIDED.search(held) else conn.sock.arrived(unreader.mxchunk)
    unreader.unread(held := held + (more or b""))
    return more == b"" or len(held) > _LONGEST_GATHERED or bool(_DECIDED.search(held))
