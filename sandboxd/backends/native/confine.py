"""The one straight sequence that turns a new process into a cell. Any failure ends it.

It has one pause, between `begin` and `finish`, in which a blank waits to be given a workspace.
"""

import os
import resource
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import prctl

from sandboxd import paths
from sandboxd.backends.identity import USER
from sandboxd.backends.native import filesystem
from sandboxd.backends.native.messages import FOLDER_STEP, Basis, Rule, Spec
from sandboxd.linux import landlock, mounts, processes, seccomp, sockets

_SECBIT_NOROOT_AND_LOCKED = 0b11


class StepFailed(Exception):
    pass


class Handles(NamedTuple):
    for_sandboxd: list[int]  # /proc, /dev/pts and, if the layout has one, the listener
    link_calls: int | None


@contextmanager
def _step(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only the cause, without a file name: the caller may not be shown host paths.
        raise StepFailed(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def begin(basis: Basis, own_user_namespace: bool) -> list[int]:
    """The steps that need no workspace. Returns the scratch folders, for `finish`."""
    with _step("joining its cgroup"):
        # First, so that all that the cell allocates is charged to it.
        for tasks in basis.tasks_files:
            _write(tasks, "0")
        processes.unshare(processes.CLONE_NEWCGROUP)
        _write("/proc/self/oom_score_adj", "500")  # A host short of memory kills cells first.

    if own_user_namespace:
        with _step("mapping its user namespace"):
            _write("/proc/self/setgroups", "deny")
            _write("/proc/self/uid_map", f"{basis.uid} {basis.uid} 1")
            _write("/proc/self/gid_map", f"{basis.gid} {basis.gid} 1")

    with _step("setting up its loopback"):
        socket.sethostname(USER)
        sockets.loopback_up()
        # A closed connection would otherwise keep its port from the next command.
        _write("/proc/sys/net/ipv4/tcp_max_tw_buckets", "0")

    with _step("taking the caller's account"):
        # Before any folder is opened: the cell gets only what that account can reach.
        if not own_user_namespace:
            prctl.set_keepcaps(True)
            os.setgroups(basis.groups)
            os.setresgid(basis.gid, basis.gid, basis.gid)
            os.setresuid(basis.uid, basis.uid, basis.uid)
        _keep_capabilities(prctl.CAP_SYS_ADMIN, prctl.CAP_SETPCAP)
        os.umask(0o022)

    with _step("setting its limits"):
        for limit, value in basis.rlimits.items():
            hard = resource.getrlimit(limit)[1]
            lowest = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(limit, (lowest, lowest))
        # Without these two, uid 0 would regain every capability at its next exec.
        prctl.set_securebits(_SECBIT_NOROOT_AND_LOCKED)
        processes.empty_bounding_set()
        _keep_capabilities(prctl.CAP_SYS_ADMIN)
        prctl.set_no_new_privs(1)
        # After the change of account, which resets both. No command may trace this process.
        prctl.set_dumpable(False)
        prctl.set_pdeathsig(signal.SIGKILL)

    with _step("making its mounts private"):
        mounts.mount("none", "/", mounts.MS_REC | mounts.MS_PRIVATE)
    with _step("building its root"):
        return filesystem.stage_root(basis)


def finish(spec: Spec, scratch: list[int]) -> Handles:
    with _step(FOLDER_STEP):
        trees = [filesystem.open_source(bind) for bind in spec.layout.binds]
    with _step("building its root"):
        filesystem.enter_root(spec.layout, trees, scratch)
        handles = [os.open(path, os.O_PATH) for path in ("/proc", "/dev/pts")]
        if port := spec.layout.listen_port:
            handles.append(socket.create_server(("127.0.0.1", port), backlog=256).detach())

    with _step("dropping its privileges"):
        _keep_capabilities()
    with _step("applying Landlock"):
        landlock.restrict_self(spec.landlock_abi, _opened(spec.layout.rules))
    with _step("applying seccomp"):
        listener = seccomp.load(
            spec.filter.numbers["seccomp"], spec.filter.program, listen=not spec.layout.hard_links
        )
    return Handles(handles, listener)


def _keep_capabilities(*numbers: int) -> None:
    processes.capset(sum(1 << number for number in numbers))


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())


def _opened(rules: list[Rule]) -> Iterator[tuple[int, int]]:
    for rule in rules:
        # Never through a link: `.git -> .` would grant its rights to the whole workspace.
        # A rule that is left out only denies more.
        with suppress(FileNotFoundError):
            fd = paths.open_host(rule.path, os.O_PATH)
            if rule.identity is None or rule.identity == paths.identity(fd):
                yield fd, rule.rights
            os.close(fd)
