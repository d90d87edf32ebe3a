"""An installation under test, and all that it holds of the host."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from app.auth import keys
from app.tenants import roots
from sandboxd import cgroups
from sandboxd.backends.docker.recipe import LABEL
from sandboxd.config import Config
from sandboxd.host import from_environment
from scripts.lab.lab import Database, Lab
from scripts.lab.model import ScriptedModel
from scripts.lab.processes import wait_for
from scripts.stress.caller import Caller
from scripts.stress.findings import Findings


class Usage(NamedTuple):
    megabytes: int
    descriptors: int
    mounts: int


class Rig:
    def __init__(
        self,
        lab: Lab,
        database: Database,
        containers: bool = False,
        state: Path | None = None,
        **given: str,
    ) -> None:
        self.lab, self.database, self.containers = lab, database, containers
        self.model = lab.enter_context(ScriptedModel())
        given = {"PADDOCK_POOL_IDLE_SECONDS": "1", "WORKSPACE_ISOLATION": "native"} | given
        if containers:
            given |= lab.engine.with_image(lab.engine.busybox)
        self.stack = lab.new_stack(database, self.model.settings | given, state)
        self._installation = from_environment(Config).installation
        self._log_seen = 0

    def caller(self, key: str = "") -> Caller:
        """Of a new tenant, unless a key is given."""
        made = Caller(self.stack.url, key or self.stack.new_tenant()[1]["key"])
        self.lab.callback(made.close)
        return made

    def attach(self, api: Caller, folder: Path, **fields: str) -> str:
        """The new workspace's URL."""
        roots.allow(keys.authenticate(api.key).acting_for(None).tenant_id, str(folder))
        made = api.call("POST", "/v1/m/sessions/workspaces", root_path=str(folder), **fields)
        return f"/v1/workspaces/{made['workspace_id']}"

    def ready(self) -> bool:
        probe = Caller(self.stack.url, "none")
        try:
            return probe.status("GET", "/readyz") == 200
        finally:
            probe.close()

    def usage(self) -> Usage:
        memory = descriptors = mounts = 0
        for process in psutil.Process(self.stack.process.pid).children(recursive=True):
            with suppress(psutil.Error, OSError):
                memory += process.memory_info().rss
                descriptors += process.num_fds()
                mounts += self._own_mounts(process)
        return Usage(memory // 2**20, descriptors, mounts)

    def _own_mounts(self, process: psutil.Process) -> int:
        """The host's table also changes for reasons that are not this installation's."""
        table = Path(f"/proc/{process.pid}/mountinfo").read_text()
        return table.count(self.stack.state_dir.name + "/")

    def leftovers(self) -> list[str]:
        """What must be gone once nothing runs and the pool has emptied."""
        bases = {
            parent / f"paddock-{self._installation}"
            for own in cgroups.memberships("self").values()
            for parent in (own, *own.parents)
        }
        found = [f"cgroup {group}" for base in bases for group in base.glob("tenant-*")]
        if self.containers:
            ours = f"--filter=label={LABEL}={self._installation}"
            found += [f"container {c}" for c in self.lab.engine.docker("ps", "-aq", ours).split()]
        return found + [f"process {command}" for command in self._orphans()]

    def _orphans(self) -> list[list[str]]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("PADDOCK_SOCKET") == self.stack.env["PADDOCK_SOCKET"]
                if ours and os.getpid() not in [p.pid for p in (process, *process.parents())]:
                    found.append(process.cmdline())
        return found

    def come_to_rest(self, findings: Findings) -> None:
        with suppress(TimeoutError):
            wait_for(lambda: not self.leftovers(), 90)
        for leftover in self.leftovers():
            findings.fault(f"left behind: {leftover}")

    def check_log(self, findings: Findings) -> None:
        """An error in the log is a fault, whatever the client saw."""
        text = self.stack.log.read_text(errors="replace")
        for line in text[self._log_seen :].splitlines():
            if line.startswith("{") and '"error"' in line:
                entry = json.loads(line)
                findings.expect(entry["level"] != "error", f"logged: {line[:150]} … {line[-400:]}")
        self._log_seen = len(text)
