"""Making containers, and removing the ones that this installation has left behind."""

import os
import re
import shutil
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

from sandboxd import cgroups, paths
from sandboxd.admission import Site
from sandboxd.backends import identity
from sandboxd.backends.cell import kill_and_wait
from sandboxd.backends.docker import recipe, verify
from sandboxd.backends.docker.cell import Container, ContainerCell
from sandboxd.backends.docker.cli import docker, unavailable
from sandboxd.backends.native.filters import known_number
from sandboxd.config import Config
from sandboxd.protocol.frames import Refused

_PINNED = re.compile(r"([a-z0-9][^@\s]*@)?sha256:[0-9a-f]{64}")
_RETRY_SECONDS = 10


class DockerBackend:
    def __init__(self, config: Config) -> None:
        self._image = config.image
        self._label = f"{recipe.LABEL}={config.installation}"
        self._folder = Path(config.socket).parent / "containers"
        self._ours: set[str] = set()
        # When to look for strays: after a crash, and after any call that Docker may finish late.
        self._look_at = 0.0 if config.image or self._folder.exists() else float("inf")
        shutil.rmtree(self._folder, ignore_errors=True)

    def create(self, site: Site, lasting: bool) -> ContainerCell:
        self._check_settings(site)
        verify.reachable(site)
        name = f"paddock-{uuid.uuid4().hex}"
        try:
            with ExitStack() as cleanup:
                cell = ContainerCell(
                    site, self._run(name, site, lasting, cleanup), lasting, cleanup
                )
                cell.cleanup = cleanup.pop_all()
                return cell
        except OSError as error:
            raise unavailable(
                f"sandboxd cannot reach into the container: {error.strerror}."
            ) from error

    def sweep(self) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = float("inf")
        try:
            names = docker("ps", "--all", f"--filter=label={self._label}", "--format={{.Names}}")
            if strays := set(names.split()) - self._ours:
                docker("rm", "--force", "--volumes", *strays)
        except Refused:
            self._look_again()

    def _check_settings(self, site: Site) -> None:
        if not self._image:
            raise unavailable(
                "No container image is set. The operator sets WORKSPACE_SANDBOX_IMAGE."
            )
        if not _PINNED.fullmatch(self._image):
            raise unavailable(
                "WORKSPACE_SANDBOX_IMAGE must be pinned by digest (name@sha256:… or sha256:…). "
                "A tag can come to mean another image."
            )
        # runc leaves out, without a word, a rule for a call that its libseccomp does not know.
        if site.account.uid == 0 and known_number("fchmodat2") < 0:
            raise unavailable("Containers for uid 0 need libseccomp 2.5.5. Run as another account.")

    def _run(self, name: str, site: Site, lasting: bool, cleanup: ExitStack) -> Container:
        self._ours.add(name)
        cleanup.callback(self._ours.discard, name)
        folder = self._folder / name
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        control = self._furnish(folder, site)
        cleanup.callback(os.close, control)
        options = (f"--name={name}", f"--label={self._label}", *recipe.options(site, str(folder)))
        try:
            docker("run", "--detach", *options, self._image, *recipe.first_process(lasting))
        except Refused:
            self._look_at = 0
            raise
        cleanup.callback(self._remove, name)

        pid = int(docker("inspect", "--format={{.State.Pid}}", name))
        if not pid:
            raise unavailable("The container ended at once. The image needs a POSIX `sh`.")
        with ExitStack() as unproven:
            unproven.callback(os.close, pidfd := os.pidfd_open(pid))
            cleanup.callback(os.close, root := os.open(f"/proc/{pid}/root", os.O_PATH))
            verify.is_ours(root, str(folder))
            unproven.pop_all()
        cleanup.callback(kill_and_wait, pidfd)  # Only now is it known to be ours to kill.
        verify.mounts(pid, root, site)
        oom = cgroups.OomCounter(verify.limits(cgroups.memberships(pid)))
        cleanup.callback(oom.close)
        return Container(str(folder), control, pidfd, root, oom)

    def _furnish(self, folder: Path, site: Site) -> int:
        """Write what the container is shown of ours, and return our end of its control FIFO."""
        self._folder.mkdir(0o700, exist_ok=True)
        (folder / "etc").mkdir(parents=True)
        folder.chmod(0o755)
        files = identity.etc_files(site.account, paths.HOME)
        for path, text in (
            files | {"/seccomp.json": recipe.seccomp_profile(site.account.uid)}
        ).items():
            (folder / path[1:]).write_text(text)
            (folder / path[1:]).chmod(0o644)
        os.mkfifo(folder / "control", 0o600)
        control = os.open(folder / "control", os.O_RDWR | os.O_NONBLOCK)
        os.fchmod(control, 0o444)
        return control

    def _remove(self, name: str) -> None:
        try:
            docker("rm", "--force", "--volumes", name)
        except Refused:
            self._look_again()

    def _look_again(self) -> None:
        self._look_at = time.monotonic() + _RETRY_SECONDS
