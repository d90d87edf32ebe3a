"""The proxy's process: a thread for each cell's listener, and one for each connection."""

import logging
import select
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

import h11
import msgspec

from sandboxd import paths
from sandboxd.egress.conversation import Conversation
from sandboxd.egress.routes import Upstream
from sandboxd.egress.rules import Denied, Rules
from sandboxd.egress.wire import Side
from sandboxd.host import ConfigurationError, Host
from sandboxd.protocol import frames
from sandboxd.protocol.egress import ACCEPTED, MAX_PERMIT_BYTES, OfferProxy, Permit

WORKSPACE_CONNECTIONS = 128
TENANT_CONNECTIONS = 512
AUDITED_PER_MINUTE = 30

log = logging.getLogger(__name__)

Record = Callable[..., None]  # takes a permit, and details by name


class _Shares:
    """Open connections. Past its share, a cell's next ones wait in its own listener's queue."""

    def __init__(self) -> None:
        self._freed = threading.Condition()
        self._open: Counter[tuple[str, ...]] = Counter()

    def take(self, permit: Permit, seconds: float) -> bool:
        tenant, workspace = keys = self._keys(permit)
        with self._freed:
            if room := self._freed.wait_for(
                lambda: (
                    self._open[tenant] < TENANT_CONNECTIONS
                    and self._open[workspace] < WORKSPACE_CONNECTIONS
                ),
                seconds,
            ):
                self._open.update(keys)
        return room

    def give_back(self, permit: Permit) -> None:
        with self._freed:
            self._open -= Counter(self._keys(permit))
            self._freed.notify_all()

    @staticmethod
    def _keys(permit: Permit) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return (permit.tenant,), (permit.tenant, permit.workspace)


class _Refusals:
    """Records each of a workspace's refused hosts once a minute, up to a limit."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._lock = threading.Lock()
        self._seen: dict[str, tuple[float, set[object]]] = {}

    def note(self, permit: Permit, denied: Denied) -> None:
        now, target = time.monotonic(), denied.target
        with self._lock:
            self._seen = {key: entry for key, entry in self._seen.items() if entry[0] > now - 60}
            _, seen = self._seen.setdefault(permit.workspace, (now, set()))
            if target in seen or len(seen) == AUDITED_PER_MINUTE:
                return
            seen.add(target)
            sign = {"limit_reached": True} if len(seen) == AUDITED_PER_MINUTE else {}
        self._record(permit, host=target.bare, port=target.port, code=denied.code, **sign)


class Proxy:
    def __init__(self, host: Host, upstream: Upstream | None, record: Record) -> None:
        self._host, self._upstream = host, upstream
        self._shares, self._refusals = _Shares(), _Refusals(record)

    def serve_forever(self, ready: Callable[[], object]) -> NoReturn:
        reported = ""
        while True:
            try:
                self._serve_sandboxd(ready)
                reported = ""
            except OSError as error:
                if reported != (reported := str(error.strerror)):
                    log.warning("waiting for sandboxd at %s: %s", self._host.socket, reported)
            time.sleep(0.2)

    def _serve_sandboxd(self, ready: Callable[[], object]) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            with paths.socket_address(self._host.socket) as address:
                connection.connect(address)
            frames.send(connection, OfferProxy())
            if not (first := connection.recv(1, socket.MSG_PEEK)):
                raise ConnectionResetError(0, "it hung up. Is this the service's account?")
            if first != ACCEPTED:
                refusal = msgspec.msgpack.decode(frames.receive(connection), type=frames.Refusal)
                raise ConfigurationError(refusal.message)
            with socket.socket(fileno=socket.recv_fds(connection, 1, 1)[1][0]) as channel:
                ready()
                while (received := socket.recv_fds(channel, MAX_PERMIT_BYTES, 1))[1]:
                    permit = msgspec.msgpack.decode(received[0], type=Permit)
                    listener = socket.socket(fileno=received[1][0])
                    _spawn(self._serve_cell, listener, permit, channel)

    def _serve_cell(self, listener: socket.socket, permit: Permit, channel: socket.socket) -> None:
        rules = Rules(self._host.allowed_hosts, permit.allowed_hosts)
        poller = select.poll()
        poller.register(listener, select.POLLIN)
        with listener:
            # If sandboxd is killed, no one shuts the listener down, but its channel closes.
            while channel.fileno() >= 0:
                events = dict(poller.poll(1000)).get(listener.fileno(), 0)
                if events & select.POLLHUP:
                    return
                if events and self._shares.take(permit, seconds=1):
                    self._accept(listener, permit, rules)

    def _accept(self, listener: socket.socket, permit: Permit, rules: Rules) -> None:
        try:
            _spawn(self._converse, listener.accept()[0], permit, rules)
        except (OSError, RuntimeError):  # The caller has gone, or we lack descriptors or threads.
            self._shares.give_back(permit)
            time.sleep(0.05)

    def _converse(self, connection: socket.socket, permit: Permit, rules: Rules) -> None:
        audit = partial(self._refusals.note, permit)
        try:
            with connection, suppress(OSError):
                Conversation(Side(connection, h11.SERVER), rules, self._upstream, audit).run()
        finally:
            self._shares.give_back(permit)


def _spawn(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
