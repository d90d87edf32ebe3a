"""Connections: check the peer, then answer one request at a time."""

import logging
import operator
import select
import socket
import threading
import time
from contextlib import ExitStack, suppress
from functools import reduce

import msgspec

from sandboxd import logs
from sandboxd.admission import Account
from sandboxd.daemon import Daemon, Peer
from sandboxd.linux.sockets import peer_credentials
from sandboxd.operations import OPERATIONS
from sandboxd.protocol import frames
from sandboxd.protocol.frames import Message, Refusal, Refused

MAX_CONNECTIONS = 4096

log = logging.getLogger("sandboxd")
_REQUEST: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(
    reduce(operator.or_, OPERATIONS)
)


class Server:
    def __init__(self, daemon: Daemon, listener: socket.socket) -> None:
        self._daemon = daemon
        self._listener = listener
        self._service_uid = daemon.config.service_uid()
        self._threads: dict[socket.socket, threading.Thread] = {}

    def serve_until(self, stop: int) -> None:
        while stop not in select.select([self._listener.fileno(), stop], [], [])[0]:
            try:
                self._accept()
            except (OSError, RuntimeError) as error:  # Out of descriptors or threads, for now.
                log.warning("could not take a connection: %s", error)
                time.sleep(0.1)

    def _accept(self) -> None:
        with ExitStack() as refusal:
            connection = refusal.enter_context(self._listener.accept()[0])
            account = Account(*peer_credentials(connection))
            if account.uid != self._service_uid or len(self._threads) >= MAX_CONNECTIONS:
                log.warning("refused a connection from uid %d", account.uid)
                return
            peer = Peer(self._daemon, account, connection)
            self._threads[connection] = thread = threading.Thread(
                target=self._converse, args=(peer,), daemon=True
            )
            refusal.callback(self._threads.pop, connection, None)
            thread.start()
            refusal.pop_all()

    def close(self) -> None:
        """Cancel what runs. Each caller still gets its reply."""
        threads = self._threads.copy()
        for connection in threads:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        for thread in threads.values():
            thread.join(5)

    def _converse(self, peer: Peer) -> None:
        with peer.connection as connection, suppress(EOFError, OSError):
            try:
                while True:
                    frames.send(connection, _answer(peer, frames.receive(connection)))
                    while peer.afterwards:
                        peer.afterwards.pop()()
                    peer.daemon.native.blanks.refill()
            except Refused as bad_frame:
                frames.send(connection, bad_frame.refusal)
            finally:
                del self._threads[connection]


def decode_request(frame: bytes) -> Message:
    try:
        return _REQUEST.decode(frame)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused("invalid_request", f"sandboxd refused the request: {error}") from error


def _answer(peer: Peer, frame: bytes) -> Message:
    try:
        request = decode_request(frame)
    except Refused as refused:
        return refused.refusal
    logs.request_id.set(request.request_id)
    try:
        return OPERATIONS[type(request)](peer, request)
    except Refused as refused:
        log.info("%s refused: %s", type(request).__name__, refused.refusal.code)
        return refused.refusal
    except Exception:
        log.exception("%s failed", type(request).__name__)
        return Refusal("sandbox_unavailable", "sandboxd failed. Its log has the cause.")
