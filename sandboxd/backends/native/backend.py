"""Making native cells, or saying why this host cannot."""

import os
from functools import partial

from sandboxd.admission import Site
from sandboxd.backends.native import filters
from sandboxd.backends.native.blank import Blank
from sandboxd.backends.native.cell import NativeCell
from sandboxd.backends.native.forking import Launcher
from sandboxd.backends.native.layout import command_layout
from sandboxd.backends.native.messages import Layout, Spec
from sandboxd.backends.native.stock import Stock
from sandboxd.backends.native.toolchains import Toolchains
from sandboxd.cgroups import Cgroups
from sandboxd.config import Config
from sandboxd.egress.handover import Handover
from sandboxd.linux import landlock
from sandboxd.protocol.frames import Refused

MIN_LANDLOCK_ABI = 2
_NO_LANDLOCK = (
    "Native commands need Landlock ABI 2 or later, and this kernel offers {}. Use Linux 5.19 or "
    "later, with `landlock` in its `lsm=` boot parameter."
)
_NO_CGROUP = (
    "sandboxd runs as root but can make no cgroup, so nothing would limit a command's processes. "
    "Start it with a delegated cgroup (systemd's Delegate=yes), or as an ordinary user."
)


class NativeBackend:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._toolchains = Toolchains(config)
        self.handover = Handover()
        self.landlock_abi = landlock.abi_version()
        self.cgroups = Cgroups(config)
        self._launcher = Launcher()
        make = partial(Blank, config, self.cgroups, self._launcher)
        self.blanks = Stock(make, config.side_pool_size, config.pool_idle_seconds)

    def create(self, site: Site, lasting: bool) -> NativeCell:
        if site.policy.allowed_hosts:
            self.handover.require_proxy()
        cell = self.launch(site, command_layout(self._config, self._toolchains, site), lasting)
        if cell.listener is not None:
            cell.cleanup.enter_context(self.handover.served(cell.listener, site.policy))
        return cell

    def launch(self, site: Site, layout: Layout, lasting: bool) -> NativeCell:
        if self.landlock_abi < MIN_LANDLOCK_ABI:
            raise Refused("sandbox_unavailable", _NO_LANDLOCK.format(self.landlock_abi or "none"))
        if self.cgroups.version == "none" and os.getuid() == 0:
            raise Refused("sandbox_unavailable", _NO_CGROUP)
        spec = Spec(layout, self.landlock_abi, filters.compiled(layout.hard_links), lasting)
        try:
            with self.blanks.blank(site.policy.tenant, site.account) as blank:
                return blank.finish(site, spec)
        except OSError as error:
            message = f"The sandbox could not start: {error.strerror or error}."
            raise Refused("sandbox_unavailable", message) from error

    def close(self) -> None:
        self.blanks.close()
        self._launcher.stop()
        self.cgroups.close()
