"""What one sandboxd holds, shared by all its connections."""

import socket
import threading
from dataclasses import dataclass
from functools import partial

from sandboxd.admission import Account, Site, admit
from sandboxd.backends.cell import Cell
from sandboxd.backends.native.backend import NativeBackend
from sandboxd.config import Config
from sandboxd.pool import Pool
from sandboxd.protocol.commands import Policy
from sandboxd.protocol.frames import Refused
from sandboxd.quota import Quota


class Daemon:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.native = NativeBackend(config)
        one_shot = partial(self.create_cell, lasting=False)
        self.pool = Pool(one_shot, config.pool_size, config.pool_idle_seconds)
        self.commands = Quota(config.tenant_commands, "one-shot commands")
        self._stopping = threading.Event()
        threading.Thread(target=self._keep_house, name="housekeeping", daemon=True).start()

    def create_cell(self, site: Site, lasting: bool) -> Cell:
        if site.policy.isolation != "native":
            raise Refused("sandbox_unavailable", "This sandboxd has no container backend.")
        return self.native.create(site, lasting)

    def close(self) -> None:
        self._stopping.set()
        self.pool.close()
        self.native.close()

    def _keep_house(self) -> None:
        while not self._stopping.wait(1):
            self.pool.sweep()


@dataclass(frozen=True)
class Peer:
    """One connection, whose account has been checked."""

    daemon: Daemon
    account: Account
    connection: socket.socket

    def admit(self, policy: Policy) -> Site:
        return admit(self.daemon.config, policy, self.account)
