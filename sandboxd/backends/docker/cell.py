"""sandboxd's side of a container. It talks to the first process through FIFOs, not Docker."""

import errno
import itertools
import os
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from sandboxd import paths
from sandboxd.admission import Site
from sandboxd.backends import processes, residue
from sandboxd.backends.cell import START_SECONDS, Cell, CellLost, Shell, readable
from sandboxd.cgroups import OomCounter
from sandboxd.linux.terminals import open_master

_FIFOS = ("status", "command", "stdout", "stderr")
_WRITE = os.O_WRONLY | os.O_NONBLOCK


@dataclass(eq=False, kw_only=True)
class _ContainerShell(Shell):
    proc: int
    fifos: str

    def wait_until_started(self) -> None:
        super().wait_until_started()
        try:
            if self.stdin < 0:
                self.stdin = self._open_input()
            self.script = self._open_script()
        except OSError as error:
            self.close()
            raise CellLost from error

    def close(self, *ends: str) -> None:
        super().close(*ends)
        for name in () if ends else _FIFOS:
            with suppress(FileNotFoundError):
                os.unlink(f"{self.fifos}.{name}")

    def _open_input(self) -> int:
        handle = os.open(f"{self.pid}/fd/0", os.O_PATH, dir_fd=self.proc)
        try:
            # The container chose the pid, so this could be any file of its own.
            if not os.readlink(f"/proc/self/fd/{handle}").startswith("pipe:"):
                raise OSError(errno.ENXIO, "not a pipe")
            return os.open(f"/proc/self/fd/{handle}", _WRITE)
        finally:
            os.close(handle)

    def _open_script(self) -> int:
        """What is written before the shell has opened its end would be lost."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return os.open(f"{self.fifos}.command", _WRITE)
            except OSError as error:
                if (
                    error.errno != errno.ENXIO
                    or time.monotonic() > deadline
                    or readable(self.status, 0)
                ):
                    raise
                time.sleep(0.0001)


@dataclass
class Container:
    """A running container that has been verified."""

    folder: str
    control: int
    pidfd: int
    root: int
    oom: OomCounter


class ContainerCell(Cell):
    def __init__(self, site: Site, container: Container, lasting: bool, cleanup: ExitStack) -> None:
        super().__init__(site)
        self._container, self._lasting, self.cleanup = container, lasting, cleanup
        self._numbers = itertools.count()
        self.proc, self._dev, self._terminals = map(self._open, ("/proc", "/dev", "/dev/pts"))
        self._scratch = residue.Scratch(map(self._open, paths.SCRATCH))
        self._as_made = self._inheritance()

    def spawn(self) -> Shell:
        try:
            if not self._lasting:
                self._check_clean()
            shell = self._new_shell()
        except (OSError, residue.Dirty) as error:
            raise CellLost from error
        return self._ask_for(shell, "")

    def spawn_terminal(self) -> Shell:
        try:
            with ExitStack() as unused:
                unused.callback((shell := self._new_shell()).close)
                shell.close("stdout", "stderr")
                shell.stdout, number = open_master(self._terminals)
                shell.stdin = os.dup(shell.stdout)
                os.chown(str(number), self.site.account.uid, -1, dir_fd=self._terminals)
                unused.pop_all()
        except OSError as error:
            raise CellLost from error
        self._ask_for(shell, str(number)).wait_until_started()
        return shell

    def oom_kills(self) -> int:
        return self._container.oom.read()

    def alive(self) -> bool:
        return not readable(self._container.pidfd, 0)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._container.pidfd, signal.SIGKILL)

    def destroy(self) -> None:
        self.cleanup.close()

    def _open(self, path: str) -> int:
        fd = paths.open_beneath(self._container.root, path[1:], os.O_DIRECTORY)
        self.cleanup.callback(os.close, fd)
        return fd

    def _new_shell(self) -> _ContainerShell:
        fifos = f"{self._container.folder}/{next(self._numbers)}"
        for name in _FIFOS:
            os.mkfifo(f"{fifos}.{name}")
            os.chmod(f"{fifos}.{name}", 0o666)
        status, stdout, stderr = (
            os.open(f"{fifos}.{name}", os.O_RDONLY | os.O_NONBLOCK)
            for name in ("status", "stdout", "stderr")
        )
        return _ContainerShell(
            status, -1, -1, stdout, stderr, proc=self.proc, fifos=fifos, death=self._container.pidfd
        )

    def _ask_for(self, shell: _ContainerShell, terminal: str) -> Shell:
        try:
            os.write(
                self._container.control, f"{os.path.basename(shell.fifos)} {terminal}\n".encode()
            )
        except OSError as error:
            shell.close()
            raise CellLost from error
        return shell

    def _check_clean(self) -> None:
        if processes.pids(self.proc) != ["1"] or self._inheritance() != self._as_made:
            raise residue.Dirty
        self._scratch.clear()

    def _inheritance(self) -> list[object]:
        """What else a command could change for the next."""
        found: list[object] = [processes.read(self.proc, "1/oom_score_adj")]
        names = {"mqueue"}  # Anyone can make a queue there. The rest of /dev belongs to uid 0.
        if self.site.account.uid == 0:
            names = {".", *os.listdir(self._dev)} - {"shm", "pts"}
        for name in sorted(names):
            status = os.lstat(name, dir_fd=self._dev)
            found.append((name, status.st_ino, status.st_mode, status.st_size, status.st_ctime_ns))
        return found
