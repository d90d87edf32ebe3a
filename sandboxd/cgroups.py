"""A cgroup for each cell, under one for its tenant, under sandboxd's own."""

import itertools
import os
import re
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sandboxd.config import Config

CONTROLLERS = ("memory", "pids", "cpu")
_ENABLE = " ".join(f"+{name}" for name in CONTROLLERS)
_CELLS_SHARE = 0.85


def memberships(pid: int | str) -> dict[str, Path]:
    """The folder of a process's cgroup, by v1 controller, and under "" for v2."""
    mounted = {}
    for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        mount, _, source = (part.split() for part in line.partition(" - "))
        if source[0] in ("cgroup", "cgroup2"):
            for name in source[2].split(",") if source[0] == "cgroup" else [""]:
                mounted[name] = (mount[3], mount[4])
    found = {}
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        for name in mounted.keys() & set(names.split(",")):
            root, mount_point = mounted[name]
            found[name] = Path(mount_point, os.path.relpath(path, root))
    return found


class OomCounter:
    def __init__(self, folder: Path) -> None:
        v2 = folder / "memory.events"
        self._fd = os.open(v2 if v2.exists() else folder / "memory.oom_control", os.O_RDONLY)

    def read(self) -> int:
        """0 once the cgroup is gone."""
        with suppress(OSError):
            if count := re.search(rb"^oom_kill (\d+)", os.pread(self._fd, 512, 0), re.MULTILINE):
                return int(count[1])
        return 0

    def close(self) -> None:
        os.close(self._fd)


class Cgroups:
    """Make this before any child process: on v2 it moves sandboxd into a leaf."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._cells: Counter[str] = Counter()
        self._numbers = itertools.count()
        self.version: Literal["v2", "v1", "none"] = "none"
        self._bases: dict[str, Path] = {}
        own = memberships("self")
        with suppress(OSError, KeyError):
            v1 = "memory" in own
            parents = own if v1 else dict.fromkeys(CONTROLLERS, _delegating_parent(own[""]))
            bases = {c: parents[c] / f"paddock-{config.installation}" for c in CONTROLLERS}
            for base in set(bases.values()):
                _remove_tree(base)
                base.mkdir(exist_ok=True)
                if not v1:
                    (base / "cgroup.subtree_control").write_text(_ENABLE)
                    _keep_reserve(base)
            self.version, self._bases = "v1" if v1 else "v2", bases

    def create(self, tenant: str) -> "Cgroup | None":
        if not self._bases:
            return None
        config, parent = self._config, f"tenant-{tenant}"
        with self._lock:
            if not self._cells[parent]:
                self._make(parent, config.tenant_memory_mb, config.tenant_processes)
                if self.version == "v2":
                    (self._bases["cpu"] / parent / "cgroup.subtree_control").write_text(_ENABLE)
            self._cells[parent] += 1
        name = f"{parent}/cell-{os.getpid()}-{next(self._numbers)}"
        try:
            self._make(name, config.cell_memory_mb, config.cell_processes)
            return Cgroup(self, name)
        except OSError:
            self.remove(name)
            raise

    def folders(self, name: str) -> dict[str, Path]:
        return {controller: base / name for controller, base in self._bases.items()}

    def remove(self, name: str) -> None:
        self._rmdir(name)
        parent = os.path.dirname(name)
        with self._lock:
            self._cells[parent] -= 1
            if not self._cells[parent]:
                del self._cells[parent]
                self._rmdir(parent)

    def close(self) -> None:
        for base in set(self._bases.values()):
            _remove_tree(base)

    def _make(self, name: str, memory_mb: int, processes: int) -> None:
        folders = self.folders(name)
        for folder in set(folders.values()):
            folder.mkdir(exist_ok=True)
        memory, v2 = str(memory_mb * 2**20), self.version == "v2"
        (folders["pids"] / "pids.max").write_text(str(processes))
        (folders["memory"] / ("memory.max" if v2 else "memory.limit_in_bytes")).write_text(memory)
        swap = folders["memory"] / ("memory.swap.max" if v2 else "memory.memsw.limit_in_bytes")
        if swap.exists():
            swap.write_text("0" if v2 else memory)

    def _rmdir(self, name: str) -> None:
        for folder in set(self.folders(name).values()):
            with suppress(OSError):
                folder.rmdir()


class Cgroup:
    def __init__(self, owner: Cgroups, name: str) -> None:
        self._owner, self._name = owner, name
        folders = owner.folders(name)
        self.oom = OomCounter(folders["memory"])
        # Moving a whole process waits for RCU. A v2 cell is born in place; a v1 cell moves its
        # one thread, which does not wait.
        v2 = owner.version == "v2"
        self.born_into = str(folders["memory"]) if v2 else None
        self.tasks_files = [] if v2 else [f"{folder}/tasks" for folder in set(folders.values())]

    def remove(self) -> None:
        self.oom.close()
        self._owner.remove(self._name)


def _delegating_parent(own: Path) -> Path:
    """A v2 cgroup that hands out our controllers. Such a one can hold no process itself."""
    if own.name == "daemon":
        own = own.parent
    if (own / "cgroup.procs").read_text().split() == [str(os.getpid())]:
        (own / "daemon").mkdir(exist_ok=True)
        (own / "daemon/cgroup.procs").write_text("0")
        (own / "cgroup.subtree_control").write_text(_ENABLE)
    # In a login session we share a cgroup. Root, whom rlimits do not bind, then goes higher up.
    for folder in (own, *own.parents) if os.getuid() == 0 else (own,):
        if set(CONTROLLERS) <= set((folder / "cgroup.subtree_control").read_text().split()):
            return folder
    raise FileNotFoundError("no cgroup hands out the controllers")


def _keep_reserve(base: Path) -> None:
    """Cells together stop short of the unit's totals, so that sandboxd can still end them."""
    for name in ("pids.max", "memory.max"):
        total = base.parent / name  # The root cgroup has neither.
        if total.exists() and (limit := total.read_text().strip()) != "max":
            (base / name).write_text(str(int(int(limit) * _CELLS_SHARE)))


def _remove_tree(base: Path) -> None:
    for folder, _, _ in os.walk(base, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
