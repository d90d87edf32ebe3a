"""A project's way through a workspace: in, installed, tested, edited, and out as a patch."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from app.client import Client
from scripts.lab.mirror import Mirror

COMMIT = (
    "git init -q && printf '%s\\n' .venv node_modules __pycache__ >.git/info/exclude "
    "&& git add -A && git commit -qm Import"
)


@dataclass(frozen=True)
class Project:
    name: str
    archive: Path  # a tar.gz with one folder in it
    install: str
    test: str
    edit: tuple[str, str, str]  # a path, an old text and a new one

    def unpack(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        command = ["tar", "-xzf", str(self.archive), "--strip-components=1", "--no-same-owner"]
        subprocess.run(command, cwd=folder, check=True)

    def check_patch(self, patch: bytes, folder: Path) -> None:
        """Apply it to a new copy in `folder`."""
        self.unpack(folder)
        subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)
        path, _, new = self.edit
        if new not in (folder / path).read_text():
            raise RuntimeError(f"The patch of {self.name} lacks the edit.")


def steps(client: Client, mirror: Mirror, project: Project) -> dict[str, Callable[[], object]]:
    """In a new workspace, to be called in order. Commands return their output, the last a patch."""
    workspace = client.create_workspace(
        project.name, allow_execute=True, allowed_hosts=[mirror.host]
    )

    def run(command: str) -> str:
        return workspace.run(command, env=mirror.environment, timeout=120).check().stdout

    def bring_in() -> None:
        workspace.files.import_archive(project.archive.read_bytes(), strip_components=1)
        run(COMMIT)

    return {
        "import and commit": bring_in,
        "install": lambda: run(project.install),
        "test": lambda: run(project.test),
        "switch to write_no_delete": lambda: workspace.change(mount_mode="write_no_delete"),
        "edit": lambda: workspace.files.edit(*project.edit),
        "test again": lambda: run(project.test),
        "export a patch": workspace.patch,
    }
