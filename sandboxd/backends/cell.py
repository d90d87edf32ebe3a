"""What the rest of sandboxd needs of a cell, whichever backend made it."""

import os
import select
import signal
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

from sandboxd.admission import Site

START_SECONDS = 10


class CellLost(Exception):
    """The cell is dead, or could not be shown clean. No command was sent to it."""


@dataclass(eq=False)
class Shell:
    """Our ends of a process in a cell. A shell waits for its script, so it can start early.

    On `status` the cell writes the pid in a line, and later the exit code in another.
    All ends are non-blocking; -1 is a closed one.
    """

    status: int
    script: int
    stdin: int
    stdout: int
    stderr: int
    pid: int = 0
    death: int = -1  # turns readable if the cell dies without ever opening `status`

    def wait_until_started(self) -> None:
        line = os.read(self.status, 64) if readable(self.status, START_SECONDS, self.death) else b""
        # Anything but a single line means that it has ended already.
        if not line.removesuffix(b"\n").isdigit():
            self.close()
            raise CellLost
        self.pid = int(line)

    def close(self, *ends: str) -> None:
        for end in ends or ("status", "script", "stdin", "stdout", "stderr"):
            if (fd := getattr(self, end)) >= 0:
                setattr(self, end, -1)
                os.close(fd)


def readable(fd: int, seconds: float, unless: int = -1) -> bool:
    """The wait also ends when `unless` turns readable."""
    poller = select.poll()
    for each in {fd, unless} - {-1}:
        poller.register(each, select.POLLIN)
    return fd in dict(poller.poll(seconds * 1000))


def kill_and_wait(pidfd: int) -> None:
    """A namespace's first process is gone only when all the others are."""
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    readable(pidfd, START_SECONDS)
    os.close(pidfd)


class Cell(ABC):
    """A place confined once, for one site.

    In a one-shot cell an exit code is reported only when no process is left, and the next
    shell starts only when the cell is clean. A lasting cell (a session's) keeps everything.
    """

    proc: int  # a descriptor of the cell's own /proc

    def __init__(self, site: Site) -> None:
        self.site = site
        self.lock = threading.Lock()  # held while a spare shell is started, taken or closed
        self._spare: Shell | None = None

    def prepare(self) -> None:
        """Start the next shell now, so that no command waits for one."""
        self._spare = self._spare or self.spawn()

    def take_shell(self) -> Shell:
        with self.lock:
            shell, self._spare = self._spare or self.spawn(), None
        shell.wait_until_started()
        return shell

    def close(self) -> None:
        """End every process of the cell, and wait until they are gone."""
        with self.lock:
            self.destroy()
            if self._spare:
                self._spare.close()

    @abstractmethod
    def spawn(self) -> Shell: ...

    @abstractmethod
    def spawn_terminal(self) -> Shell:
        """A started shell whose `stdin` and `stdout` are the master side of its terminal."""

    @abstractmethod
    def oom_kills(self) -> int:
        """How many of its processes the kernel has killed for want of memory."""

    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    def kill(self) -> None:
        """Make it die soon, from any thread. Its user still closes it."""

    @abstractmethod
    def destroy(self) -> None: ...
