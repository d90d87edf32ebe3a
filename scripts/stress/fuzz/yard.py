"""An attached workspace, with things around it that nothing may change or show."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scripts.stress.caller import Failed
from scripts.stress.findings import Findings
from scripts.stress.fuzz.oddities import MOST_NAMES
from scripts.stress.rig import Rig


class Yard:
    def __init__(self, rig: Rig, findings: Findings) -> None:
        self.api, self.findings, self.top = rig.caller(), findings, rig.lab.new_path("yard")
        # So deep that no odd path would climb out of it, even if every check failed.
        middle = self.top.joinpath(*"_" * 2 * MOST_NAMES)
        self.root, self.outside = middle / "root", middle / "outside"
        self.root.mkdir(parents=True)
        self.outside.mkdir()
        self._secret = secrets.token_hex()
        for folder in (middle, self.outside):
            (folder / "canary").write_text(self._secret)
        (self.outside / "linked").write_text("shared")
        self.url = rig.attach(self.api, self.root)

    def clear(self) -> None:
        # rm, since a tree may be too deep for shutil.
        subprocess.run(["rm", "-rf", "--", *self.root.iterdir()], check=True)

    def plant(self) -> None:
        self.clear()
        for folder in (self.root, self.root / "folder"):
            folder.mkdir(exist_ok=True)
            (folder / "file").write_text("text\n")
            (folder / "out").symlink_to(self.outside)
            (folder / "canary").symlink_to(self.outside / "canary")
            (folder / "up").symlink_to("..")
            (folder / "loop").symlink_to("loop")
            (folder / "linked").hardlink_to(self.outside / "linked")
            os.mkfifo(folder / "fifo")

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes | None:
        """The answer, or None for a refusal."""
        try:
            answer = self.api.raw(method, f"{self.url}/{path}", body)
        except Failed as failure:
            self.findings.count(f"refused with {failure.status}")
            request = f"{method} {path[:150]} {(body or b'')[:150]!r}"
            self.findings.expect(400 <= failure.status < 500, f"{failure.status}: {request}")
            return None
        self.findings.count("served")
        self.findings.expect(self._secret.encode() not in answer, f"shown: {method} {path}")
        return answer

    @contextmanager
    def watched(self) -> Iterator[None]:
        before = self._surroundings(self.top)
        yield
        changed = {path for path, *_ in before ^ self._surroundings(self.top)}
        self.findings.expect(not changed, f"changed outside the workspace: {changed}")

    def _surroundings(self, folder: Path) -> set[tuple[Any, ...]]:
        found: set[tuple[Any, ...]] = set()
        for path in set(folder.iterdir()) - {self.root}:
            status = path.lstat()
            found.add((path, status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns))
            if path.is_dir() and not path.is_symlink():
                found |= self._surroundings(path)
        return found
