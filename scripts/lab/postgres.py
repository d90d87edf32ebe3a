"""A private PostgreSQL, from the distribution's programs."""

import itertools
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from scripts.lab.processes import free_port, wait_for

_ROLES = Path(__file__).parents[2] / "conf/roles.sql"


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.programs = max(
            Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: int(p.parent.name)
        )
        self._numbers = itertools.count()
        self._user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
        folder.mkdir()
        if self._user:
            shutil.chown(folder, self._user)
        self.run("initdb", "-D", str(folder), "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.start()

    def run(self, program: str, *arguments: str, stdin: bytes = b"") -> bytes:
        command = [str(self.programs / program), *arguments]
        # Not with our environment, which may hold an installation's settings.
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            user=self._user,
            cwd="/",
            env={"PATH": os.defpath, "LANG": "C.UTF-8"},
        )
        if done.returncode:
            raise RuntimeError(f"{program}: {done.stderr.decode()}")
        return done.stdout

    def start(self) -> None:
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -N 300"
        self.run(
            "pg_ctl", "start", "-D", str(self.folder), "-l", f"{self.folder}/log", "-o", options
        )

    def kill(self) -> None:
        os.kill(int((self.folder / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)

    def recover(self) -> None:
        """After `kill`. It refuses to start until the last of its old processes has gone."""

        def started() -> bool:
            with suppress(RuntimeError):
                self.start()
                return True
            return False

        wait_for(started, 120)

    def stop(self) -> None:
        if (self.folder / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-D", str(self.folder), "-m", "immediate")

    def url(self, role: str, database: str) -> str:
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> dict[str, str]:
        """An empty database with the documented roles, as the settings that name it."""
        name = f"paddock{next(self._numbers)}"
        variables = ("-v", "ON_ERROR_STOP=1", "-v", f"database={name}")
        self.run("psql", self.url("postgres", "postgres"), *variables, stdin=_ROLES.read_bytes())
        return {
            "DATABASE_URL": self.url("paddock_app", name),
            "PADDOCK_ADMIN_DATABASE_URL": self.url("paddock_owner", name),
        }
