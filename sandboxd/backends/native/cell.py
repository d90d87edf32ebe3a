"""sandboxd's side of a native cell."""

import fcntl
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack

import msgspec

from sandboxd.admission import Site
from sandboxd.backends.cell import Cell, CellLost, Shell, readable
from sandboxd.backends.native.messages import Spawn
from sandboxd.backends.native.policy import SCRIPT
from sandboxd.linux.terminals import open_master

SHELL = ["/bin/sh", SCRIPT]


class NativeCell(Cell):
    def __init__(
        self,
        site: Site,
        control: socket.socket,
        handles: list[int],
        oom_kills: Callable[[], int],
        cleanup: ExitStack,
    ) -> None:
        super().__init__(site)
        self._control = control
        self._oom_kills = oom_kills
        self.proc, self._terminals, *listener = handles
        self.listener = listener[0] if listener else None  # if the layout asked for one
        self.cleanup = cleanup

    def spawn(self, argv: list[str] = SHELL, clear: bool = False) -> Shell:
        stdin, stdout, stderr = _pipe(ours=1), _pipe(ours=0), _pipe(ours=0)
        return self._start(Spawn(argv, clear=clear), *zip(stdin, stdout, stderr, strict=True))

    def spawn_terminal(self) -> Shell:
        try:
            master, number = open_master(self._terminals)
        except OSError as error:
            raise CellLost from error
        shell = self._start(Spawn(SHELL, f"/dev/pts/{number}"), (os.dup(master), master, -1), ())
        shell.wait_until_started()
        return shell

    def oom_kills(self) -> int:
        return self._oom_kills()

    def alive(self) -> bool:
        return not readable(self._control.fileno(), 0)  # It says nothing there until it ends.

    def kill(self) -> None:
        self._control.shutdown(socket.SHUT_RDWR)

    def destroy(self) -> None:
        self.cleanup.close()

    def _start(self, request: Spawn, ours: tuple[int, ...], theirs: tuple[int, ...]) -> Shell:
        status, script = _pipe(ours=0), _pipe(ours=1)
        shell = Shell(status[0], script[0], *ours)
        passed = (status[1], script[1], *theirs)
        try:
            socket.send_fds(self._control, [msgspec.msgpack.encode(request)], passed)
        except OSError as error:
            shell.close()
            raise CellLost from error
        finally:
            for fd in passed:
                os.close(fd)
        return shell


def _pipe(ours: int) -> tuple[int, int]:
    """Our end and the cell's. We make the pipes, so a cell cannot hand us one that blocks."""
    ends = os.pipe()
    fcntl.fcntl(ends[ours], fcntl.F_SETFL, os.O_NONBLOCK)
    os.fchmod(ends[0], 0o666)  # Opening /dev/stdout checks the pipe's mode.
    return ends[ours], ends[1 - ours]
