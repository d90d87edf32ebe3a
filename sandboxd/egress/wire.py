"""Moving bytes: HTTP messages through h11, and tunnels as they come."""

import select
import socket
from collections.abc import Iterable
from typing import Any

import h11

IDLE_SECONDS = 900
# A command that has ended looks like one that has only stopped sending.
_HALF_CLOSED_SECONDS = 30
_CHUNK_BYTES = 256 * 1024
_BULK_BYTES = 2 * 2**20
_MAX_HEAD_BYTES = 64 * 1024
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"te", b"upgrade", b"expect"),
    *(b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"),
}

Headers = list[tuple[bytes, bytes]]


class Side:
    """One HTTP connection, with the cell or with a server."""

    def __init__(self, connection: socket.socket, role: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(IDLE_SECONDS)
        self.socket = connection
        self.http = h11.Connection(role, _MAX_HEAD_BYTES)

    def receive(self, asker: "Side | None" = None) -> Any:
        """The next event. The wait ends soon after `asker`, for whom it is, hangs up."""
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if asker:
                self._wait_for(asker)
            self.http.receive_data(self.socket.recv(_CHUNK_BYTES))
        return event

    def send(self, *events: Any) -> None:
        for event in events:
            self.socket.sendall(self.http.send(event) or b"")

    def relay_body(self, asker: "Side", headers: Headers) -> None:
        left = next((int(v) for name, v in headers if name.lower() == b"content-length"), 0)
        while isinstance(event := self.receive(asker), h11.Data):
            asker.send(event)
            if (left := left - len(event.data)) > _BULK_BYTES:
                self._copy(asker, left)
                break
        asker.send(h11.EndOfMessage())

    def next_cycle(self) -> bool:
        """Whether the connection can carry another request."""
        if done := self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return done

    def _copy(self, asker: "Side", left: int) -> None:
        """Past h11, which copies each byte several times. This connection is then used up."""
        asker.http.send_with_data_passthrough(h11.Data(range(left)))  # type: ignore[arg-type]
        buffer = memoryview(bytearray(_CHUNK_BYTES))
        while left:
            self._wait_for(asker)
            if not (size := self.socket.recv_into(buffer[:left])):
                raise ConnectionResetError
            asker.socket.sendall(buffer[:size])
            left -= size

    def _wait_for(self, asker: "Side") -> None:
        if self.socket not in wait({self.socket: select.POLLIN, asker.socket: select.POLLRDHUP}):
            wait({self.socket: select.POLLIN}, _HALF_CLOSED_SECONDS)


def end_to_end(message: h11.Request | h11.Response, also_without: Iterable[bytes] = ()) -> Headers:
    """The headers that are for the other end, and not for the proxy."""
    named = b",".join(value for name, value in message.headers if name == b"connection")
    dropped = {*_HOP_BY_HOP, *also_without, *(name.strip() for name in named.lower().split(b","))}
    # Exactly one header says where the body ends, the one by which h11 read it.
    dropped -= {b"content-length", b"transfer-encoding"}
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        dropped.add(b"content-length")
    return [pair for pair in message.headers.raw_items() if pair[0].lower() not in dropped]


def wait(wanted: dict[socket.socket, int], seconds: float = IDLE_SECONDS) -> list[socket.socket]:
    """The sockets that are ready, or have failed: at least one."""
    poller = select.poll()
    for connection, events in wanted.items():
        poller.register(connection, events)
    if ready := dict(poller.poll(seconds * 1000)):
        return [connection for connection in wanted if connection.fileno() in ready]
    raise TimeoutError("timed out")


class _Flow:
    """One direction of a tunnel. It never blocks, so it cannot hold up the other."""

    def __init__(self, source: Side, sink: Side) -> None:
        self._source, self._sink = source.socket, sink.socket
        self._buffer = memoryview(bytearray(_CHUNK_BYTES))
        self._unsent = memoryview(source.http.trailing_data[0])
        self._source.setblocking(False)

    @property
    def awaits(self) -> tuple[socket.socket, int]:
        return (self._sink, select.POLLOUT) if self._unsent else (self._source, select.POLLIN)

    def advance(self) -> bool:
        """Whether there may be more."""
        try:
            if not self._unsent:
                self._unsent = self._buffer[: self._source.recv_into(self._buffer)]
            if not self._unsent:
                self._sink.shutdown(socket.SHUT_WR)
                return False
            self._unsent = self._unsent[self._sink.send(self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            return False  # What the other direction has received is still delivered.
        return True


def tunnel(one: Side, other: Side) -> None:
    flows = [_Flow(one, other), _Flow(other, one)]
    while flows:
        wanted: dict[socket.socket, int] = {}
        for connection, event in (flow.awaits for flow in flows):
            wanted[connection] = wanted.get(connection, 0) | event
        # A command that reads slowly is not idle, even once the server has closed.
        waiting = len(flows) == 1 and select.POLLIN in wanted.values()
        ready = wait(wanted, _HALF_CLOSED_SECONDS if waiting else IDLE_SECONDS)
        flows = [flow for flow in flows if flow.awaits[0] not in ready or flow.advance()]
