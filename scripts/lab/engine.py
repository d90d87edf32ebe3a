"""A Docker engine, and images made from the host's own programs without any registry."""

import io
import os
import re
import shutil
import subprocess
import tarfile
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from scripts.lab.processes import running, wait_for

_PYTHON = Path("/usr/bin/python3")
_UNUSED_MODULES = {"test", "idlelib", "tkinter", "ensurepip", "lib2to3", "pydoc_data"}


class Engine:
    """The engine that is running, unless there is none or `private` is set."""

    def __init__(self, folder: Path, cleanup: ExitStack, private: bool = False) -> None:
        self._cleanup = cleanup
        self.settings = {name: os.environ[name] for name in ("DOCKER_HOST",) if name in os.environ}
        if private or not self._answers():
            folder.mkdir()
            self.settings = {"DOCKER_HOST": f"unix://{folder}/docker.sock"}
            (folder / "daemon.json").write_text("{}")
            command = [
                shutil.which("dockerd") or "/usr/sbin/dockerd",
                *(
                    f"--data-root={folder}/data",
                    f"--exec-root={folder}/run",
                    f"--pidfile={folder}/pid",
                ),
                *(f"--config-file={folder}/daemon.json", f"--host={self.settings['DOCKER_HOST']}"),
                *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
                f"--containerd-namespace=paddock-{uuid.uuid4().hex}",
            ]
            self.process = cleanup.enter_context(running(command, folder / "log"))
            wait_for(self._answers)

    def docker(self, *arguments: str, stdin: bytes | None = None) -> str:
        done = subprocess.run(
            ["docker", *arguments], input=stdin, capture_output=True, env=os.environ | self.settings
        )
        if done.returncode:
            raise RuntimeError(f"docker {arguments[0]}: {done.stderr.decode()}")
        return done.stdout.decode().strip()

    def with_image(self, image: str) -> dict[str, str]:
        """The settings of an installation whose managed workspaces are containers of `image`."""
        return self.settings | {"WORKSPACE_SANDBOX_IMAGE": image}

    @cached_property
    def busybox(self) -> str:
        return self.image([])

    @cached_property
    def python(self) -> str:
        """BusyBox with dash as its shell, and Python and git."""
        library = Path("/usr/lib", _PYTHON.resolve().name)
        programs = [
            _PYTHON,
            Path("/usr/bin/git"),
            Path("/bin/sh"),
            *library.glob("lib-dynload/*.so"),
        ]
        listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        needed = {Path(path) for path in re.findall(r"(/\S+) \(0x", listed)}
        modules = [
            p
            for p in library.iterdir()
            if p.name not in _UNUSED_MODULES and "config-" not in p.name
        ]
        return self.image([*programs[:3], *needed, *modules])

    def image(self, host_paths: Iterable[Path], *changes: str) -> str:
        """The id of an image of BusyBox and these files."""
        busybox, layer = "/bin/busybox", io.BytesIO()
        applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
        with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
            for path in [Path(busybox), *host_paths]:
                if path.exists():
                    tar.add(path)
            for applet in {f"bin/{name}" for name in applets} - set(tar.getnames()):
                link = tarfile.TarInfo(applet)
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                tar.addfile(link)
        image = self.docker(
            "import", *(f"--change={c}" for c in changes), "-", stdin=layer.getvalue()
        )
        self._cleanup.callback(self._remove, image)
        return image

    def _answers(self) -> bool:
        try:
            return bool(self.docker("version"))
        except RuntimeError:
            return False

    def _remove(self, image: str) -> None:
        subprocess.run(
            ["docker", "rmi", "-f", image], capture_output=True, env=os.environ | self.settings
        )
