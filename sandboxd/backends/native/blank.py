"""sandboxd's side of a blank: a cell in all but its workspace. Nothing can run in one."""

import os
import resource
import select
import socket
from contextlib import ExitStack

import msgspec

from sandboxd.admission import Account, Site
from sandboxd.backends.cell import START_SECONDS, kill_and_wait
from sandboxd.backends.native import layout
from sandboxd.backends.native.cell import NativeCell
from sandboxd.backends.native.forking import Launcher, failure
from sandboxd.backends.native.messages import READY, Basis, Spec
from sandboxd.cgroups import Cgroups
from sandboxd.config import Config

_OPEN_FILES = 16384


class Blank:
    _sound = True

    def __init__(
        self, config: Config, cgroups: Cgroups, launcher: Launcher, tenant: str, account: Account
    ) -> None:
        rlimits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: _OPEN_FILES}
        with ExitStack() as cleanup:
            # Before the fork, which copies the host's mounts: it then tells of each later change.
            self._mounts = cleanup.enter_context(open("/proc/self/mountinfo", "rb", buffering=0))
            if cgroup := cgroups.create(tenant):
                cleanup.callback(cgroup.remove)
            else:
                # Never RLIMIT_AS: Node reserves far more address space than it uses.
                rlimits[resource.RLIMIT_DATA] = config.cell_memory_mb * 2**20
                rlimits[resource.RLIMIT_NPROC] = config.cell_processes
            self._oom_kills = cgroup.oom.read if cgroup else int
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            cleanup.enter_context(self._control).settimeout(START_SECONDS)
            with theirs:
                pidfd = launcher.fork(theirs, cgroup.born_into if cgroup else None)
            cleanup.callback(kill_and_wait, pidfd)
            basis = Basis(
                layout.system(account),
                account.uid,
                account.gid,
                account.groups,
                tasks_files=cgroup.tasks_files if cgroup else [],
                rlimits=rlimits,
                scratch_mb=config.cell_tmp_mb,
            )
            self._tell(basis, cleanup)
            self._cleanup = cleanup.pop_all()

    def is_sound(self) -> bool:
        """Whether it lives, and would still find the folders that the host has now."""
        poller = select.poll()
        poller.register(self._control, select.POLLIN)
        poller.register(self._mounts, select.POLLPRI)
        self._sound = self._sound and not poller.poll(0)  # The kernel tells of a change only once.
        return self._sound

    def finish(self, site: Site, spec: Spec) -> NativeCell:
        """This uses the blank up, whether or not it succeeds."""
        with self._cleanup as cleanup:
            self._mounts.close()
            handles = self._tell(spec, cleanup)
            self._control.setblocking(False)
            return NativeCell(site, self._control, handles, self._oom_kills, cleanup.pop_all())

    def close(self) -> None:
        self._cleanup.close()

    def _tell(self, message: Basis | Spec, cleanup: ExitStack) -> list[int]:
        self._control.send(msgspec.msgpack.encode(message))
        answer, handles, _, _ = socket.recv_fds(self._control, 4096, 3)
        for fd in handles:
            cleanup.callback(os.close, fd)
        if answer != READY:
            raise failure(answer)
        return handles
