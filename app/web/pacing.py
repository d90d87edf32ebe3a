"""A client's connection, on which no thread waits without a bound."""

import errno
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from msgspec import Struct, field

from sandboxd.host import Positive

_BYTES_THAT_EARN_A_SECOND = 1024


class Patience(Struct, kw_only=True, frozen=True):
    seconds: Positive = field(name="PADDOCK_CLIENT_SECONDS", default=60)


class WaitingRoom:
    """The threads that wait for a client at no tenant's expense."""

    def __init__(self, seats: int) -> None:
        self._seats = seats
        self._lock = threading.Lock()
        self._seated: dict[socket.socket, None] = {}  # longest first

    @contextmanager
    def seat(self, client: socket.socket) -> Iterator[None]:
        with self._lock:
            # Turning the newcomer away would let a few stalled clients shut out every other.
            if len(self._seated) >= self._seats:
                del self._seated[longest := next(iter(self._seated))]
                with suppress(OSError):
                    longest.shutdown(socket.SHUT_RDWR)
            self._seated[client] = None
        try:
            yield
        finally:
            with self._lock:
                self._seated.pop(client, None)


class PacedSocket(socket.socket):
    """Waiting spends an allowance, and bytes earn it back. So a trickle ends, as silence does."""

    counted = False  # while a tenant's slot pays for the thread
    withheld: bytearray | None = None  # an answer that the worker sends later

    def __init__(self, accepted: socket.socket, seconds: float, room: WaitingRoom) -> None:
        super().__init__(accepted.family, accepted.type, fileno=accepted.detach())
        super().settimeout(0)
        self._most, self._room = seconds, room
        self.allowance = seconds

    def settimeout(self, _seconds: object) -> None:
        """gunicorn asks for waits without an end. The allowance is the only timeout."""

    setblocking = settimeout

    def arrived(self, size: int) -> bytes | None:
        """Without waiting: None if nothing has, and no bytes once the client has gone."""
        try:
            return super().recv(size)
        except BlockingIOError:
            return None
        except OSError:
            return b""

    def recv(self, size: int, flags: int = 0) -> bytes:
        while (data := self.arrived(size)) is None:
            self._wait(select.POLLIN)
        self._earn(len(data))
        return data

    def sendall(self, data: Any, flags: int = 0) -> None:
        if self.withheld is not None:
            self.withheld += data
            return
        rest = memoryview(data)
        while rest:
            try:
                sent = super().send(rest)
            except BlockingIOError:
                self._wait(select.POLLOUT)
            else:
                self._earn(sent)
                rest = rest[sent:]

    def send(self, data: Any, flags: int = 0) -> int:
        self.sendall(data)
        return len(data)

    def send_withheld(self) -> None:
        """Without waiting, so it fails for a client that has not read its earlier answers."""
        answer, self.withheld = self.withheld or b"", None
        if super().send(answer) < len(answer):
            raise ConnectionResetError

    def _earn(self, count: int) -> None:
        self.allowance = min(self._most, self.allowance + count / _BYTES_THAT_EARN_A_SECOND)

    def _wait(self, event: int) -> None:
        if self.allowance <= 0:  # gunicorn takes a reset as a client's doing, and logs no fault.
            raise ConnectionResetError(errno.ECONNRESET, "The client is too slow.")
        poller = select.poll()
        poller.register(self, event)
        began = monotonic()
        if self.counted:
            poller.poll(self.allowance * 1000)
        else:
            with self._room.seat(self):
                poller.poll(self.allowance * 1000)
        self.allowance -= monotonic() - began
