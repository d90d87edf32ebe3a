"""sandboxd's part in the network: it hands each cell's listener to the proxy, and parses nothing.

It keeps a copy of each, so a proxy that starts again gets them all, and callers wait meanwhile.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from sandboxd.protocol.commands import Policy
from sandboxd.protocol.egress import ACCEPTED, Permit
from sandboxd.protocol.frames import Refused

_RESTART_SECONDS = 10
_SEND_SECONDS = 5
_TURNED_AWAY_AT_ONCE = 32
_NO_PROXY = (
    "The egress proxy is not running, so allowed_hosts cannot be reached. The operator can set "
    "PADDOCK_ALLOWED_HOSTS and start `paddock proxy`."
)
_NO_PROXY_ANSWER = f"HTTP/1.1 503 {_NO_PROXY}\r\nConnection: close\r\n\r\n{_NO_PROXY}\n".encode()


class Handover:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._permits: dict[socket.socket, bytes] = {}
        self._channel: socket.socket | None = None
        self._expected_until = time.monotonic() + _RESTART_SECONDS

    def require_proxy(self) -> None:
        with self._changed:
            patience = self._expected_until - time.monotonic()
            if not self._changed.wait_for(lambda: self._channel, patience):
                message = f"{_NO_PROXY} Or an admin can empty this workspace's allowed_hosts."
                raise Refused("sandbox_unavailable", message)

    @contextmanager
    def served(self, fd: int, policy: Policy) -> Iterator[None]:
        """Have the proxy answer on the listener `fd` meanwhile."""
        permit = Permit(policy.tenant, policy.workspace, policy.allowed_hosts)
        with socket.fromfd(fd, socket.AF_INET, socket.SOCK_STREAM) as listener:
            listener.setblocking(False)
            with self._changed:
                self._permits[listener] = msgspec.msgpack.encode(permit)
                self._send(listener)
            try:
                yield
            finally:
                with self._changed:
                    del self._permits[listener]
                listener.shutdown(socket.SHUT_RDWR)  # Unlike close, this reaches the proxy's copy.

    def serve(self, connection: socket.socket) -> None:
        """Use the proxy at the other end, until it goes."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs:
            ours.settimeout(_SEND_SECONDS)
            with self._changed:
                if self._channel:
                    raise Refused("conflict", "Another proxy serves this sandboxd. Stop it first.")
                with suppress(OSError):
                    socket.send_fds(connection, [ACCEPTED], [theirs.fileno()])
                self._channel = ours
                for listener in self._permits:
                    self._send(listener)
                self._changed.notify_all()
            with suppress(OSError):
                connection.recv(1)
            with self._changed:
                if self._channel is ours:
                    self._lose_proxy()

    def _send(self, listener: socket.socket) -> None:
        if self._channel:
            try:
                socket.send_fds(self._channel, [self._permits[listener]], [listener.fileno()])
            except OSError:
                self._channel.shutdown(socket.SHUT_RDWR)  # A proxy that was stuck starts afresh.
                self._lose_proxy()

    def _lose_proxy(self) -> None:
        self._channel = None
        self._expected_until = time.monotonic() + _RESTART_SECONDS
        threading.Thread(target=self._stand_in, args=(self._expected_until,), daemon=True).start()

    def _stand_in(self, due: float) -> None:
        """Once the proxy is overdue, tell callers so, at a pace that no cell can raise."""
        time.sleep(_RESTART_SECONDS)
        while True:
            with self._changed:
                if self._channel or self._expected_until != due:
                    return
                for listener in self._permits:
                    _turn_away(listener)
            time.sleep(0.2)


def _turn_away(listener: socket.socket) -> None:
    with suppress(OSError):
        for _ in range(_TURNED_AWAY_AT_ONCE):
            with listener.accept()[0] as caller:
                caller.setblocking(False)
                caller.send(_NO_PROXY_ANSWER)
                caller.recv(65536)  # Closing on unread bytes would reset the connection.
