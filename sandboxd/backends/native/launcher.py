"""The process that cells are forked from.

It has one thread and an empty environment, and it never reads a tenant's data: each child reads
its own specification from its own socket. It ends when sandboxd does, and its cells end with it.
"""

import gc
import os
import signal
import socket
from typing import NoReturn

from sandboxd.backends.native import init
from sandboxd.linux import processes as ns

_NAMESPACES = ns.CLONE_NEWNS | ns.CLONE_NEWPID | ns.CLONE_NEWNET | ns.CLONE_NEWIPC | ns.CLONE_NEWUTS
_CONTROL_FD = 3


def main() -> None:
    requests = socket.socket(fileno=0)
    unprivileged = os.getuid() != 0
    flags = _NAMESPACES | (ns.CLONE_NEWUSER if unprivileged else 0)
    # Pid 1 gets only the signals that it handles, and none that was ignored may be inherited.
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE}:
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps ended cells.
    gc.freeze()  # A collection in a child would copy every page that it shares.
    while fds := socket.recv_fds(requests, 16, 2)[1]:
        try:
            pidfd = ns.clone3(flags, fds[1] if len(fds) > 1 else None)
        except OSError as error:
            requests.send(f"making its namespaces: {error.strerror}".encode())
        else:
            if pidfd is None:
                _become_cell(fds[0], unprivileged)
            socket.send_fds(requests, [b"started"], [pidfd])
            fds.append(pidfd)
        for fd in fds:
            os.close(fd)


def _become_cell(control: int, own_user_namespace: bool) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(control, _CONTROL_FD)
        # Nothing of the launcher's stays open: not its requests, and not the service's log.
        for fd in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), fd)
        os.closerange(_CONTROL_FD + 1, 256)
        os.set_inheritable(_CONTROL_FD, False)
        init.main(socket.socket(fileno=_CONTROL_FD), own_user_namespace)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
