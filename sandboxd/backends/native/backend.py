"""Making native cells, or saying why this host cannot."""

import os
import resource
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import msgspec

from sandboxd import paths
from sandboxd.admission import Site
from sandboxd.backends.cell import START_SECONDS, kill_and_wait
from sandboxd.backends.native import filters
from sandboxd.backends.native.cell import NativeCell
from sandboxd.backends.native.layout import command_layout
from sandboxd.backends.native.messages import FOLDER_STEP, READY, Layout, Spec
from sandboxd.backends.native.toolchains import Toolchains
from sandboxd.cgroups import Cgroups
from sandboxd.config import Config
from sandboxd.egress.handover import Handover
from sandboxd.linux import landlock
from sandboxd.protocol.frames import Refused

MIN_LANDLOCK_ABI = 2
_OPEN_FILES = 16384
_NO_LANDLOCK = (
    "Native commands need Landlock ABI 2 or later, and this kernel offers {}. Use Linux 5.19 or "
    "later, with `landlock` in its `lsm=` boot parameter."
)
_NO_CGROUP = (
    "sandboxd runs as root but can make no cgroup, so nothing would limit a command's processes. "
    "Start it with a delegated cgroup (systemd's Delegate=yes), or as an ordinary user."
)
_NAMESPACE_REMEDY = (
    "Run sandboxd as root with CAP_SYS_ADMIN, or allow unprivileged user namespaces (sysctl "
    "user.max_user_namespaces; on Ubuntu also kernel.apparmor_restrict_unprivileged_userns=0)."
)


class NativeBackend:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._toolchains = Toolchains(config)
        self.handover = Handover()
        self.landlock_abi = landlock.abi_version()
        self.cgroups = Cgroups(config)
        self._launcher = _Launcher()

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
        try:
            return self._launch(site, layout, lasting)
        except OSError as error:
            message = f"The sandbox could not start: {error.strerror or error}."
            raise Refused("sandbox_unavailable", message) from error

    def close(self) -> None:
        self._launcher.stop()
        self.cgroups.close()

    def _launch(self, site: Site, layout: Layout, lasting: bool) -> NativeCell:
        config, account = self._config, site.account
        rlimits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: _OPEN_FILES}
        with ExitStack() as cleanup:
            if cgroup := self.cgroups.create(site.policy.tenant):
                cleanup.callback(cgroup.remove)
            else:
                # Never RLIMIT_AS: Node reserves far more address space than it uses.
                rlimits[resource.RLIMIT_DATA] = config.cell_memory_mb * 2**20
                rlimits[resource.RLIMIT_NPROC] = config.cell_processes
            control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            cleanup.enter_context(control).settimeout(START_SECONDS)
            with theirs:
                pidfd = self._launcher.fork(theirs, cgroup.born_into if cgroup else None)
            cleanup.callback(kill_and_wait, pidfd)
            spec = Spec(
                layout,
                account.uid,
                account.gid,
                account.groups,
                tasks_files=cgroup.tasks_files if cgroup else [],
                rlimits=rlimits,
                scratch_mb=config.cell_tmp_mb,
                landlock_abi=self.landlock_abi,
                filter=filters.compiled(layout.hard_links),
                lasting=lasting,
            )
            control.send(msgspec.msgpack.encode(spec))
            answer, handles, _, _ = socket.recv_fds(control, 4096, 3)
            for fd in handles:
                cleanup.callback(os.close, fd)
            if answer != READY:
                raise _failure(answer)
            control.setblocking(False)
            oom_kills = cgroup.oom.read if cgroup else int
            return NativeCell(site, control, handles, oom_kills, cleanup.pop_all())


def _failure(answer: bytes) -> Refused:
    cause = answer.decode() or "starting"
    if cause.startswith(FOLDER_STEP):
        message = (
            f"The sandbox failed while {cause}. The service's account must be able to reach them."
        )
        return Refused("folder_unavailable", message)
    return Refused("sandbox_unavailable", f"The sandbox failed while {cause}. {_NAMESPACE_REMEDY}")


class _Launcher:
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
            raise _failure(answer)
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
