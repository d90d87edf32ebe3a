"""Checking, from outside and before anything runs, that Docker made what was asked for."""

import os
import re
import subprocess
from pathlib import Path

from sandboxd import paths
from sandboxd.admission import Site
from sandboxd.backends.docker import recipe
from sandboxd.backends.docker.cli import unavailable
from sandboxd.protocol.frames import Refused

_PRIVATE_FILE_SYSTEMS = ("proc", "tmpfs", "devpts", "mqueue", "devtmpfs")


def reachable(site: Site) -> None:
    """Docker mounts as root, and so would show a folder that is closed to the caller's account."""
    account = site.account
    if account.uid == os.getuid() or not (site.policy.attached or site.policy.allow_subpaths):
        return
    tried = subprocess.run(
        ["/bin/sh", "-c", 'for path; do test -d "$path" || exit; done', "sh"]
        + [folder.path for folder in site.visible],
        env={},
        user=account.uid,
        group=account.gid,
        extra_groups=account.groups,
    )
    if tried.returncode:
        message = "The service's account cannot reach the workspace's folder. Open the way to it."
        raise Refused("folder_unavailable", message)


def is_ours(root: int, folder: str) -> None:
    if _identity(root, paths.CONTAINER_LINK) != paths.identity_at(folder):
        raise unavailable(
            "The container is not on this host, or Docker sees other files than we do."
        )


def mounts(pid: int, root: int, site: Site) -> None:
    targets = {site.inside(part, site.policy.container_target): part for part in site.visible}
    # Docker follows links, and a command elsewhere may have put one in the path meanwhile.
    if any(_identity(root, target) != part.identity for target, part in targets.items()):
        raise Refused("folder_unavailable", "The workspace's folder changed while it was mounted.")
    for line in Path(f"/proc/{pid}/mountinfo").read_bytes().split(b"\n")[:-1]:
        fields = line.split(b" ")
        point = os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), fields[4]))
        if any(paths.within(point, target) for target in targets):
            may_write = site.policy.mount_mode != "ro"
        else:
            may_write = fields[fields.index(b"-") + 1].decode() in _PRIVATE_FILE_SYSTEMS
        if fields[5].startswith(b"rw") and not may_write:
            raise unavailable(
                f"Docker left {point} writable. If the image has a VOLUME, remove it."
            )


def limits(cgroups: dict[str, Path]) -> Path:
    """Docker only warns of a limit that it cannot set. Returns the memory cgroup."""
    memory, pids = (cgroups.get(name) or cgroups[""] for name in ("memory", "pids"))
    memory_limit = "memory.limit_in_bytes" if "memory" in cgroups else "memory.max"
    for file, value in (
        (memory / memory_limit, recipe.MEMORY_BYTES),
        (pids / "pids.max", recipe.PROCESSES),
    ):
        if not file.exists() or file.read_text().strip() != str(value):
            raise unavailable(f"Docker could not set {file.name}. Enable that cgroup controller.")
    return memory


def _identity(root: int, path: str) -> str | None:
    try:
        fd = paths.open_beneath(root, path.lstrip("/"), os.O_PATH | os.O_DIRECTORY)
    except OSError:
        return None
    try:
        return paths.identity(fd)
    finally:
        os.close(fd)
