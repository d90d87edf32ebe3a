"""One run of `paddock up`."""

import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from app.auth import service as keys
from app.auth.caller import Scope, operator
from app.config import settings
from app.tenants import service as tenants
from sandboxd.host import SETTING_PREFIXES
from scripts.lab.processes import running, wait_for

PADDOCK = (sys.executable, "-m", "scripts.cli")
_PREFIXES = (*SETTING_PREFIXES, "SUDO_")


def clean_environment() -> dict[str, str]:
    """Ours, without any setting that could point at a real installation."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_PREFIXES)}


class Stack:
    def __init__(
        self,
        state_dir: Path,
        given: dict[str, str],
        program: Sequence[str] = PADDOCK,
        **options: Any,
    ) -> None:
        self.state_dir, self.given = state_dir, given
        self.log = state_dir.with_suffix(".log")
        self.env: dict[str, str] = {}  # the env file
        self._program, self._options = program, options
        self._running = ExitStack()

    def start(self) -> None:
        env_file = self.state_dir / "env"
        env_file.unlink(missing_ok=True)
        command = [*self._program, "up", "--state-dir", str(self.state_dir), "--port", "0"]
        self.process = self._running.enter_context(
            running(command, self.log, env=clean_environment() | self.given, **self._options)
        )
        wait_for(lambda: env_file.exists() or self.process.poll() is not None, 180)
        if not env_file.exists():
            raise RuntimeError(f"paddock up failed:\n{self.log.read_text()}")
        self.env = dict(line.split("=", 1) for line in env_file.read_text().splitlines())

    def stop(self) -> None:
        self._running.close()

    @property
    def url(self) -> str:
        return self.env["PADDOCK_URL"]

    @property
    def storage(self) -> Path:
        return Path(self.env["WORKSPACE_STORAGE_ROOT"])

    def activate(self) -> None:
        """Point this process's own calls of the services at this installation."""
        for name in os.environ.keys() - clean_environment().keys():
            del os.environ[name]
        os.environ.update(self.env)
        settings.cache_clear()

    def new_tenant(self) -> tuple[str, dict[str, str]]:
        """Its id, and a key with every scope."""
        self.activate()
        tenant_id = tenants.create(f"tenant {uuid.uuid4()}").id
        return tenant_id, keys.issue(operator(tenant_id), "lab", [Scope.ALL])

    def cli(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        env = clean_environment() | self.env | options.pop("env", {})
        return subprocess.run(
            [*PADDOCK, *arguments], env=env, capture_output=True, text=True, **options
        )

    def child(self, word: str) -> int:
        """The pid of the supervisor's child that has `word` among its arguments, or 0."""
        pid = self.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if word.encode() in Path(f"/proc/{child}/cmdline").read_bytes().split(b"\0"):
                return int(child)
        return 0
