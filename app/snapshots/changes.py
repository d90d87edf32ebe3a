"""What differs between a snapshot and the present, a page at a time."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from app.dlp import service as dlp
from app.files import cursors, listing, names
from app.files.beneath import closing, open_folder, read
from app.files.walk import SKIPPED
from app.snapshots import diffs, live
from app.snapshots.comparison import Comparison, Pair, out_of_reach, unchanged
from app.snapshots.trees import PART_BYTES
from app.workspaces.workspace import Workspace

_PAGE_SECONDS = 5
_PAGE_CHARACTERS = 2 * 2**20
_DIFF_SECONDS = 0.5
_HELD_TYPES = {"folder": "directory", "link": "symlink"}

Place = tuple[list[tuple[bool, str]], str]


class _Omitted(Exception):
    """Its argument says why there is no diff."""


def page(
    workspace: Workspace,
    comparison: Comparison,
    root: int,
    tree: bytes,
    limit: int,
    cursor: str | None,
) -> dict[str, Any]:
    """A page ends at `limit` items, or at its bounds of text and time."""
    items: list[dict[str, Any]] = []
    deadline, room, done = time.monotonic() + _PAGE_SECONDS, _PAGE_CHARACTERS, None
    for folder, pair in _pairs(comparison, root, tree, _place(cursors.path_in(cursor))):
        differs = comparison.region.covers(pair.path) and not unchanged(folder, pair)
        is_full = differs and (len(items) == limit or room <= 0)
        if done is not None and (is_full or time.monotonic() > deadline):
            return {"items": items, "next_cursor": cursors.at(done), "truncated": True}
        if differs:
            items.append(item := _described(workspace, comparison, folder, pair))
            room -= len(item["diff"] or "")
        done = pair.path
    return {"items": items, "next_cursor": None, "truncated": False}


def _place(path: str) -> Place:
    """A folder's own entries come first, and `.git` and its like after the work of people."""
    *folders, name = path.split("/")
    return [(folder in SKIPPED, folder) for folder in folders], name


def _pairs(
    comparison: Comparison, root: int, tree: bytes, after: Place
) -> Iterator[tuple[int | None, Pair]]:
    """Each with the folder that holds it now, if there is one."""
    pending: list[tuple[str, bytes | None, bool]] = [("", tree, True)]
    while pending:
        path, subtree, is_there = pending.pop()
        here = _place(f"{path}/" if path else "")[0]
        reached = after[0][: len(here)]
        # Not for a folder that the last page ended in: each page would check all of it again.
        if here < reached or (here > reached and comparison.is_intact(path, subtree)):
            continue
        with ExitStack() as held:
            try:
                folder = held.enter_context(closing(open_folder(root, path))) if is_there else None
                pairs = comparison.pairs(path, folder, subtree)
            except OSError as error:
                if not (isinstance(error, FileNotFoundError) or live.is_unreadable(error)):
                    raise
                folder, pairs = None, comparison.pairs(path, None, subtree)
            inner = []
            for pair in pairs:
                then = pair.then
                # Of what was skipped, only a large file's loss is known to be a change.
                if then and then.is_skipped and (pair.now or then.kind != "too_large"):
                    continue
                if (here, pair.name) > after:
                    yield folder, pair
                is_closed = pair.is_folder and folder is not None and out_of_reach(folder, pair)
                if (pair.is_folder or pair.was_folder) and not is_closed:
                    inner.append(pair)
        inner.sort(key=lambda pair: (pair.name in SKIPPED, pair.name), reverse=True)
        pending += [(pair.path, pair.subtree, pair.is_folder) for pair in inner]


def _described(
    workspace: Workspace, comparison: Comparison, folder: int | None, pair: Pair
) -> dict[str, Any]:
    then, now = pair.then, pair.now
    kind = _HELD_TYPES.get(then.kind, "file") if then else None
    item: dict[str, Any] = {
        "path": names.shown(pair.path),
        "status": "modified" if then and now else "added" if now else "deleted",
        "type": listing.type_of(now) if now else kind,
        "old_mode": f"{then.mode:04o}" if then and (then.is_file or pair.was_folder) else None,
        "new_mode": f"{live.mode_of(now):04o}" if now and not stat.S_ISLNK(now.st_mode) else None,
        "diff": None,
        "diff_omitted": None,
    }
    most = min(workspace.max_read_bytes, PART_BYTES)
    try:
        new, old = _present(folder, pair, most), _held(comparison, pair, most)
        sides = [side for side in (old, new) if side is not None]
        # Each version is judged whole, as a read of it would be.
        if any(dlp.withheld(workspace, side) for side in sides if b"\0" not in side):
            raise _Omitted("dlp_denied")
        if any(b"\0" in side for side in sides):
            raise _Omitted("binary")
    except _Omitted as omitted:
        return item | {"diff_omitted": omitted.args[0]}
    if sides:
        item["diff"] = diffs.unified(item["path"], old, new, time.monotonic() + _DIFF_SECONDS)
        item |= dlp.labels(dlp.highest(*(dlp.screen(workspace, side) for side in sides)))
    return item


def _held(comparison: Comparison, pair: Pair, most: int) -> bytes | None:
    then = pair.then
    if not then or pair.was_folder:
        return None
    if then.kind == "hardlinked":
        raise _Omitted("hard_links")
    if then.is_tree or len(data := comparison.objects.read(then.content)) > most:
        raise _Omitted("too_large")
    return data


def _present(folder: int | None, pair: Pair, most: int) -> bytes | None:
    if folder is None or not pair.now:
        return None
    if reason := out_of_reach(folder, pair):
        raise _Omitted(reason)
    try:
        if stat.S_ISLNK(pair.now.st_mode):
            return live.read_link(folder, pair.name)
        if not stat.S_ISREG(pair.now.st_mode):
            return None
        with closing(live.open_file(folder, pair.name)) as fd:
            status = os.fstat(fd)
            # The file routes refuse these too: another name may lie outside the workspace.
            if status.st_nlink > 1:
                raise _Omitted("hard_links")
            if status.st_size > most:
                raise _Omitted("too_large")
            return read(fd, status.st_size)
    except (live.Unreadable, FileNotFoundError):
        raise _Omitted("unreadable") from None
