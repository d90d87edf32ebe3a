"""Servers that are started when first needed, and all stopped together."""

import itertools
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from app.tenants import roots
from app.tenants import service as tenants
from scripts.lab.engine import Engine
from scripts.lab.postgres import Postgres
from scripts.lab.stack import Stack
from scripts.launch.first_run import TENANT

Database = Literal["sqlite", "postgresql"]


class Lab(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        # Not $TMPDIR: other accounts must get through, and sockets need short paths.
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-lab-", dir="/tmp")).resolve()
        self.folder.chmod(0o711)
        # rm, since commands leave trees too deep for shutil.
        self.callback(lambda: subprocess.run(["rm", "-rf", self.folder], check=False))
        self._numbers = itertools.count()
        self._shared: dict[object, Stack] = {}

    def new_path(self, stem: str) -> Path:
        return self.folder / f"{stem}-{next(self._numbers)}"

    @cached_property
    def postgres(self) -> Postgres:
        server = Postgres(self.new_path("postgres"))
        self.callback(server.stop)
        return server

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.new_path("docker"), self)

    def stack(self, database: Database = "sqlite", **given: str) -> Stack:
        """A running installation, shared with whoever asks for the same settings."""
        key = (database, *sorted(given.items()))
        if key not in self._shared:
            self._shared[key] = self.new_stack(database, given)
        self._shared[key].activate()
        return self._shared[key]

    def new_stack(
        self, database: Database, given: dict[str, str], state: Path | None = None, **options: Any
    ) -> Stack:
        """A running installation of the caller's own. No tenant has an allowed root yet."""
        urls = self.postgres.new_database() if database == "postgresql" else {}
        stack = Stack(state or self.new_path("state"), urls | given, **options)
        self.callback(stack.stop)
        stack.start()
        stack.activate()
        default = tenants.find(TENANT).id  # Its root, /tmp, would overlap every test's.
        for root in roots.everyones():
            if root.tenant_id == default:
                roots.remove(default, root.path)
        return stack
