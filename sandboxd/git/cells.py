"""The panel's warm cells. One that only reads has the workspace mounted read-only."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import structs

from sandboxd.admission import Site
from sandboxd.backends.cell import Cell, CellLost, Shell
from sandboxd.backends.native.backend import NativeBackend
from sandboxd.backends.native.cell import NativeCell
from sandboxd.config import Config
from sandboxd.git import repository
from sandboxd.git.layout import GitSite, Settings, git_layout
from sandboxd.git.runner import Runner
from sandboxd.pool import Pool
from sandboxd.protocol.commands import MountMode
from sandboxd.protocol.frames import Refused

_MODES: tuple[MountMode, ...] = ("ro", "rw")
_WARMING_SECONDS = 1


class _GitCell(Cell):
    """A native cell as a pool wants one. It has no shell, so none can be started early."""

    def __init__(self, native: NativeCell) -> None:
        super().__init__(native.site)
        self.native = native

    def spawn(self) -> Shell:
        raise CellLost

    spawn_terminal = spawn

    def prepare(self) -> None:
        pass

    def take_shell(self) -> Shell:
        if not self.alive():
            raise CellLost
        return Shell(-1, -1, -1, -1, -1)

    def oom_kills(self) -> int:
        return self.native.oom_kills()

    def alive(self) -> bool:
        return self.native.alive()

    def kill(self) -> None:
        self.native.kill()

    def destroy(self) -> None:
        self.native.close()


class GitCells:
    def __init__(self, config: Config, native: NativeBackend) -> None:
        self._config = config
        self._native = native
        size = config.side_pool_size
        self._pools = {mode: Pool(self._create, size, config.pool_idle_seconds) for mode in _MODES}
        self._in_use: dict[str, Site] = {}  # since the last `warm`, by workspace
        self._never = os.eventfd(0)  # Nobody cancels that.

    @contextmanager
    def runner(
        self, site: Site, mode: MountMode, settings: Settings | None, deadline: float, cancel: int
    ) -> Iterator[Runner]:
        """Git in a cell that no one else uses meanwhile."""
        cell, _ = self._pools[mode].borrow(_git_site(site, mode, settings))
        assert isinstance(cell, _GitCell)
        runner = Runner(cell.native, settings or (), deadline, cancel)
        try:
            yield runner
        finally:
            if runner.close():
                self._pools[mode].give_back(cell)
            else:
                cell.close()

    def settings(self, site: Site, deadline: float, cancel: int) -> Settings:
        def read() -> Settings:
            with self.runner(site, "ro", (), deadline, cancel) as git:
                return repository.read_settings(git)

        return repository.settings(site, read)

    def expect(self, site: Site) -> None:
        """Commands in a repository usually end with a look at it, for which `warm` prepares."""
        if not site.policy.allow_subpaths:
            self._in_use[site.policy.workspace] = site

    def warm(self) -> None:
        """Only with room to spare: a guess takes no other cell's place."""
        pool = self._pools["ro"]
        for site in [self._in_use.pop(workspace) for workspace in list(self._in_use)]:
            with suppress(Refused):  # Whoever does look is told the cause.
                if pool.has_room_for(site) and repository.exists(site):
                    settings = self.settings(site, time.monotonic() + _WARMING_SECONDS, self._never)
                    pool.keep_warm(_git_site(site, "ro", settings))

    def sweep(self) -> None:
        for pool in self._pools.values():
            pool.sweep()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _create(self, site: Site) -> Cell:
        assert isinstance(site, GitSite)
        # Lasting, so that two gits can run side by side, and one can read the other's index.
        return _GitCell(self._native.launch(site, git_layout(self._config, site), lasting=True))


def _git_site(site: Site, mode: MountMode, settings: Settings | None) -> GitSite:
    policy = structs.replace(site.policy, mount_mode=mode)
    return GitSite(policy, site.account, site.root, site.visible, (), None, settings)
