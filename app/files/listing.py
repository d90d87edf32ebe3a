"""What a workspace holds: one entry, one level, or every file."""

import heapq
import os
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from app.auth.caller import Scope
from app.fields import MAX_PAGE
from app.files import beneath, cursors, names
from app.files.config import file_settings
from app.files.walk import Walk
from app.workspaces.workspace import Workspace

_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}
_LAST_SECOND = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


def describe(workspace: Workspace, given: str) -> dict[str, Any]:
    workspace.caller.require(Scope.READ)
    path = names.browsable(workspace, given)
    parent, _, name = path.rpartition("/")
    with (
        workspace.open_root() as root,
        beneath.explained(root, path),
        beneath.closing(beneath.open_folder(root, parent)) as folder,
    ):
        found = item(folder, name or ".", path)
    if found["type"] != "directory":
        names.checked(workspace, given)
    return found


def list_level(
    workspace: Workspace, given: str = "", limit: int = MAX_PAGE, cursor: str | None = None
) -> dict[str, Any]:
    """A page of a folder's own entries, by name."""
    workspace.caller.require(Scope.READ)
    path = names.browsable(workspace, given)
    prefix, after = f"{path}/" if path else "", cursors.path_in(cursor)
    with (
        workspace.open_root() as root,
        beneath.explained(root, path),
        beneath.closing(beneath.open_folder(root, path)) as folder,
        os.scandir(folder) as listing,
    ):
        entries: Iterator[os.DirEntry[str]] = islice(listing, file_settings().scan_entries)
        if not workspace.admits(path):
            entries = (e for e in entries if e.is_dir(follow_symlinks=False))
            entries = (e for e in entries if names.leads_in(workspace, prefix + e.name))
        found = heapq.nsmallest(limit + 1, (e.name for e in entries if e.name > after))
        return {
            "items": list(items(folder, prefix, found[:limit])),
            "next_cursor": cursors.at(found[limit - 1]) if found[limit:] else None,
            "truncated": next(listing, None) is not None,
        }


def list_files(
    workspace: Workspace, q: str = "", limit: int = MAX_PAGE, cursor: str | None = None
) -> dict[str, Any]:
    """A page of all but folders, by path. After a scan that stopped, the cursor goes on with it."""
    workspace.caller.require(Scope.READ)
    wanted, found = _folded(q), list[dict[str, Any]]()
    with workspace.open_root() as root:
        walk = Walk(workspace, root, after=cursors.path_in(cursor)).bounded()
        reached, more = walk.after, False
        for prefix, fd, run, _ in walk.runs():
            matches = [name for name in run if wanted in _folded(prefix + name)] if q else run
            room = limit - len(found)
            found += items(fd, prefix, matches[:room])
            if more := len(matches) > room:
                reached = prefix + matches[room - 1] if room else reached
                break
            reached = max(reached, prefix + run[-1] if run else prefix)
    more = more or (walk.stopped and reached != walk.after)
    page = {"items": found, "next_cursor": cursors.at(reached) if more else None}
    return page | walk.account()


def type_of(status: os.stat_result) -> str:
    return _TYPES.get(stat.S_IFMT(status.st_mode), "special")


def item(folder: int, name: str, path: str) -> dict[str, Any]:
    status = os.lstat(name, dir_fd=folder)
    kind = type_of(status)
    modified = datetime.fromtimestamp(min(max(status.st_mtime, 0), _LAST_SECOND), UTC)
    found = {
        "path": names.shown(path),
        "type": kind,
        "size": status.st_size if kind == "file" else 0,
        "modified_at": msgspec.to_builtins(modified),
        "mode": f"{stat.S_IMODE(status.st_mode):04o}",
    }
    if kind == "symlink":
        with suppress(OSError):  # It has just been replaced.
            found["target"] = names.shown(os.readlink(name, dir_fd=folder))
    return found


def items(folder: int, prefix: str, listed: list[str]) -> Iterator[dict[str, Any]]:
    for name in listed:
        try:
            yield item(folder, name, prefix + name)
        except (FileNotFoundError, PermissionError):
            continue


def _folded(text: str) -> str:
    # macOS stores `é` as two characters, and keyboards type it as one.
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", names.shown(text).casefold())
