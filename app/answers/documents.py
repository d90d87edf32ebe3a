"""A folder of Markdown files, reached through the file layer like any other."""

from typing import Any

from app.errors import InvalidPath, NotFound
from app.files import service as files
from app.workspaces.workspace import Workspace

_ENDING = ".md"


def path(folder: str, name: str) -> str:
    if "/" in name or "\\" in name:
        raise InvalidPath(f"Give the name of a file in {folder}, with no folder and no `.md`.")
    return f"{folder}/{name}{_ENDING}"


def read(workspace: Workspace, folder: str, name: str, most: int | None = None) -> files.Content:
    return files.read(workspace, path(folder, name), length=most)


def list_page(workspace: Workspace, folder: str, limit: int, cursor: str | None) -> dict[str, Any]:
    """Entries of the file layer, each with a `name`. Other files shorten a page."""
    try:
        page = files.list_level(workspace, folder, limit, cursor)
    except NotFound:
        return {"items": [], "next_cursor": None}
    named = [
        entry | {"name": entry["path"].rpartition("/")[2].removesuffix(_ENDING)}
        for entry in page["items"]
        if entry["path"].endswith(_ENDING) and entry["type"] != "directory"
    ]
    return page | {"items": named}
