"""A native cell's first process: it starts shells, reaps them, and clears up between them."""

import os
import select
import signal
import socket
from contextlib import suppress

import msgspec

from sandboxd import paths
from sandboxd.backends import residue
from sandboxd.backends.native import confine, links
from sandboxd.backends.native.messages import MAX_MESSAGE_BYTES, READY, Basis, Spawn, Spec
from sandboxd.linux.processes import signalfd

_BASIS = msgspec.msgpack.Decoder(Basis)
_SPEC = msgspec.msgpack.Decoder(Spec)
_SPAWN = msgspec.msgpack.Decoder(Spawn)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def main(control: socket.socket, own_user_namespace: bool) -> None:
    try:
        scratch = confine.begin(_BASIS.decode(control.recv(MAX_MESSAGE_BYTES)), own_user_namespace)
        control.send(READY)
        spec = _SPEC.decode(control.recv(MAX_MESSAGE_BYTES))
        handles = confine.finish(spec, scratch)
    except confine.StepFailed as failure:
        control.send(str(failure).encode())
        return
    init = _Init(control, spec)
    socket.send_fds(control, [READY], handles.for_sandboxd)
    for fd in handles.for_sandboxd:
        os.close(fd)
    init.serve(handles.link_calls)


class _Init:
    def __init__(self, control: socket.socket, spec: Spec) -> None:
        self._control = control
        self._spec = spec
        self._statuses: dict[int, int] = {}  # by pid
        self._scratch = residue.Scratch(os.open(path, os.O_DIRECTORY) for path in paths.SCRATCH)
        self._ipc_tables = residue.open_ipc_tables()

    def serve(self, link_calls: int | None) -> None:
        """Returning, or any error, ends the cell and all that runs in it."""
        children = signalfd(signal.SIGCHLD)
        poller = select.poll()
        for fd in filter(None, (self._control.fileno(), children, link_calls)):
            poller.register(fd, select.POLLIN)
        while True:
            for fd, _ in poller.poll():
                if fd == children:
                    os.read(children, 128)
                    self._reap()
                elif fd == link_calls:
                    links.judge_next(fd, self._spec.filter.numbers["linkat"])
                else:
                    message, fds, _, _ = socket.recv_fds(self._control, MAX_MESSAGE_BYTES, 5)
                    if not message:
                        return
                    self._spawn(_SPAWN.decode(message), *fds)

    def _spawn(self, request: Spawn, status: int, script: int, *streams: int) -> None:
        for fd in (status, script, *streams):
            os.set_inheritable(fd, False)
        if request.clear or not self._spec.lasting:
            self._scratch.clear()
            residue.check_no_ipc(self._ipc_tables)
        actions: list[tuple[int | str, ...]]
        if request.terminal:
            # Opened by the new session's leader, it becomes the controlling terminal.
            actions = [(os.POSIX_SPAWN_OPEN, 0, request.terminal, os.O_RDWR, 0)]
            actions += [(os.POSIX_SPAWN_DUP2, 0, 1), (os.POSIX_SPAWN_DUP2, 0, 2)]
        else:
            actions = [(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in enumerate(streams)]
        try:
            os.chdir(paths.WORKSPACE)
            pid = os.posix_spawn(
                request.argv[0],
                request.argv,
                self._spec.layout.env,
                file_actions=[*actions, (os.POSIX_SPAWN_DUP2, script, 3)],
                setsid=True,
                setsigmask=(),
                setsigdef=_IGNORED_BY_PYTHON,
            )
        except OSError:
            os.close(status)  # A session that is out of processes lives on.
        else:
            self._statuses[pid] = status
            _report(status, pid)
        for fd in (script, *streams):
            os.close(fd)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if (status := self._statuses.pop(ended[0], None)) is None:
                    continue
                if not self._spec.lasting:
                    _end_all_others()
                code = os.waitstatus_to_exitcode(ended[1])
                _report(status, code if code >= 0 else 128 - code)
                os.close(status)


def _end_all_others() -> None:
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # Usually nothing is left, and kill(-1) walks the host's tasks.
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)  # From pid 1 this reaches its own namespace only.
        while True:
            os.waitpid(-1, 0)


def _report(status: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(status, b"%d\n" % number)
