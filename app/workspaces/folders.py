"""The folders that the service makes for a workspace."""

import glob
import os
from contextlib import suppress

from app.config import settings
from sandboxd import paths


def managed(workspace_id: str) -> str:
    return f"{settings().storage_root}/{workspace_id}"


def beside(workspace_id: str, purpose: str) -> str:
    """Where a feature keeps something of a workspace's out of its files. A purge removes it."""
    return f"{settings().storage_root}/.{purpose}/{workspace_id}"


def make_beneath(root: int, path: str) -> int:
    """Open the folder at a plain relative path, making what is missing and following no link."""
    with suppress(FileNotFoundError):
        return paths.open_beneath(root, path, os.O_DIRECTORY)
    folder = os.dup(root)
    for name in path.split("/"):
        parent = folder
        try:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=parent)
                os.fsync(parent)
            folder = paths.open_beneath(parent, name, os.O_DIRECTORY)
        finally:
            os.close(parent)
    return folder


def everything(workspace_id: str) -> list[str]:
    """All the folders that the service keeps for a workspace."""
    root = glob.escape(settings().storage_root)
    return glob.glob(f"{root}/{workspace_id}") + glob.glob(f"{root}/.*/{workspace_id}")
