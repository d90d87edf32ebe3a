"""The panel's warm cells. One that only reads has the workspace mounted read-only."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import structs

from sandboxd.admission import Site
from sandboxd.backends.cell import Cell, CellLost, Shell
from sandboxd.backends.native.backend import NativeBackend
from sandboxd.backends.native.cell import NativeCell
from sandboxd.config import Config
from sandboxd.git.layout import GitSite, Settings, git_layout
from sandboxd.git.runner import Runner
from sandboxd.pool import Pool
from sandboxd.protocol.commands import MountMode

_MODES: tuple[MountMode, ...] = ("ro", "rw")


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

    @contextmanager
    def runner(
        self, site: Site, mode: MountMode, settings: Settings | None, deadline: float, cancel: int
    ) -> Iterator[Runner]:
        """Git in a cell that no one else uses meanwhile."""
        policy = structs.replace(site.policy, mount_mode=mode)
        own = GitSite(policy, site.account, site.root, site.visible, (), None, settings)
        cell, _ = self._pools[mode].borrow(own)
        assert isinstance(cell, _GitCell)
        runner = Runner(cell.native, settings or (), deadline, cancel)
        try:
            yield runner
        finally:
            if runner.close():
                self._pools[mode].give_back(cell)
            else:
                cell.close()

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
