"""sandboxd's side of the launcher, and what it makes of a new process that fails."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

from sandboxd import paths
from sandboxd.backends.native.messages import FOLDER_STEP
from sandboxd.protocol.frames import Refused

_NAMESPACE_REMEDY = (
    "Run sandboxd as root with CAP_SYS_ADMIN, or allow unprivileged user namespaces (sysctl "
    "user.max_user_namespaces; on Ubuntu also kernel.apparmor_restrict_unprivileged_userns=0)."
)


def failure(answer: bytes) -> Refused:
    cause = answer.decode() or "starting"
    if cause.startswith(FOLDER_STEP):
        message = (
            f"The sandbox failed while {cause}. The service's account must be able to reach them."
        )
        return Refused("folder_unavailable", message)
    return Refused("sandbox_unavailable", f"The sandbox failed while {cause}. {_NAMESPACE_REMEDY}")


class Launcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start()

    def fork(self, control: socket.socket, cgroup: str | None) -> int:
        """Start a cell's first process, and return its pidfd."""
        with self._lock, ExitStack() as stack:
            if self._process.poll() is not None:
                self._requests.close()
                self._start()
            fds = [control.fileno()]
            if cgroup:
                fds.append(os.open(cgroup, os.O_DIRECTORY))
                stack.callback(os.close, fds[1])
            socket.send_fds(self._requests, [b"fork"], fds)
            answer, pidfds, _, _ = socket.recv_fds(self._requests, 4096, 1)
        if not pidfds:
            raise failure(answer)
        return pidfds[0]

    def stop(self) -> None:
        self._requests.close()
        self._process.wait()

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-X", "utf8", "-m", "sandboxd.backends.native.launcher"],
                stdin=theirs.fileno(),
                cwd=paths.code_folders()[0],
                env={},
                start_new_session=True,
            )
