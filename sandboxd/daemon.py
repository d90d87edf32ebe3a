"""What one sandboxd holds, shared by all its connections."""

import logging
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sandboxd.admission import Account, Site, admit
from sandboxd.backends.cell import Cell
from sandboxd.backends.docker.backend import DockerBackend
from sandboxd.backends.native.backend import NativeBackend
from sandboxd.config import Config
from sandboxd.disk import DiskGuard
from sandboxd.git.cells import GitCells
from sandboxd.pool import Pool
from sandboxd.protocol.commands import Policy
from sandboxd.quota import Quota
from sandboxd.sessions.table import SessionTable

log = logging.getLogger("sandboxd")


class Daemon:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.native = NativeBackend(config)
        self.docker = DockerBackend(config)
        one_shot = partial(self.create_cell, lasting=False)
        self.pool = Pool(one_shot, config.pool_size, config.pool_idle_seconds)
        self.commands = Quota(config.tenant_commands, "one-shot commands")
        self.git = GitCells(config, self.native)
        self.disk = DiskGuard(config.min_free_mb)
        self.sessions = SessionTable(config, partial(self.create_cell, lasting=True), self.disk)
        self._stopping = threading.Event()
        swept = (self.pool, self.git, self.sessions, self.native.blanks, self.docker)
        chores = [(0.1, self.disk.sweep), (1, self.git.warm), *((1, each.sweep) for each in swept)]
        self._threads = [threading.Thread(target=self._repeat, args=c, daemon=True) for c in chores]
        for thread in self._threads:
            thread.start()

    def create_cell(self, site: Site, lasting: bool) -> Cell:
        backend = self.native if site.policy.isolation == "native" else self.docker
        return backend.create(site, lasting)

    def close(self) -> None:
        self._stopping.set()
        # A chore may hold a cell that no pool knows of. Only a stalled Docker takes this long.
        for thread in self._threads:
            thread.join(5)
        self.sessions.close()
        self.pool.close()
        self.git.close()
        self.native.close()

    def _repeat(self, seconds: float, chore: Callable[[], None]) -> None:
        while not self._stopping.wait(seconds):
            try:
                chore()
            except Exception:
                log.exception("%s failed", chore.__qualname__)


@dataclass(frozen=True)
class Peer:
    """One connection, whose account has been checked."""

    daemon: Daemon
    account: Account
    connection: socket.socket
    afterwards: list[Callable[[], None]] = field(default_factory=list)  # once the reply is sent

    def admit(self, policy: Policy) -> Site:
        return admit(self.daemon.config, policy, self.account)
