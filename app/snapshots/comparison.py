"""A snapshot beside the workspace as it is, one folder at a time."""

import os
import stat
from typing import NamedTuple

from app.files.names import MAX_PATH_BYTES
from app.snapshots import known, large, live, trees
from app.snapshots.intact import Intact
from app.snapshots.objects import name_of
from app.snapshots.region import Region, joined
from app.snapshots.store import Store
from app.snapshots.trees import Entry, Reason
from app.workspaces.workspace import Workspace


class Pair(NamedTuple):
    """What the snapshot holds under a name, and what is there now. One of them may be None."""

    path: str
    name: str
    then: Entry | None
    now: os.stat_result | None
    seen: Entry | None  # what `now` holds, if an earlier snapshot read it in this very state

    @property
    def was_folder(self) -> bool:
        return self.then is not None and self.then.kind == "folder"

    @property
    def is_folder(self) -> bool:
        return self.now is not None and stat.S_ISDIR(self.now.st_mode)

    @property
    def subtree(self) -> bytes | None:
        return self.then.content if self.then and self.was_folder else None


class Comparison:
    def __init__(self, store: Store, workspace: Workspace, root: int, region: Region) -> None:
        self.objects, self.region, self.admits = store.objects, region, workspace.admits
        self._known = known.load(store, tuple(workspace.allow_subpaths))
        self._intact = Intact(root, self._known)

    def is_intact(self, path: str, tree: bytes | None) -> bool:
        """Whether nothing beneath a folder needs comparing. Most folders are so."""
        return self.region.covers(path) and self._intact.holds(path, tree)

    def pairs(self, path: str, folder: int | None, tree: bytes | None) -> list[Pair]:
        held = trees.read_folder(self.objects, tree) if tree else {}
        present = self.region.narrow(path, os.listdir(folder)) if folder is not None else []
        found = live.statuses(folder, present) if folder is not None else {}
        remembered = self._known.get(os.fsencode(path))
        seen = remembered.by_name() if remembered else {}
        pairs = []
        for name in sorted({*self.region.narrow(path, held), *found}):
            now = found.get(name)
            stamp, entry = seen.get(name, (None, None))
            entry = entry if now and stamp == known.stamp_of(now) else None
            pairs.append(Pair(joined(path, name), name, held.get(name), now, entry))
        return pairs


def unchanged(folder: int | None, pair: Pair) -> bool:
    """Whether both are there and alike. Of two folders, only the modes are compared."""
    then, now = pair.then, pair.now
    if not then or not now or folder is None:
        return False
    if then.kind == "link":
        if not stat.S_ISLNK(now.st_mode):
            return False
    elif then.mode != live.mode_of(now):
        return False
    elif not (then.is_file and stat.S_ISREG(now.st_mode)):
        return pair.was_folder and pair.is_folder
    if not pair.seen and large.is_too_large(pair.path, now.st_size):
        return False
    try:
        present = pair.seen or live.read_entry(name_of, folder, pair.name, now)
    except (live.Unreadable, FileNotFoundError):
        return False
    return present.content == then.content


def out_of_reach(folder: int, pair: Pair) -> Reason | None:
    """Why a snapshot could not hold what is there now, if it has content and could not."""
    now = pair.now
    if not now or not (pair.is_folder or stat.S_ISREG(now.st_mode)):
        return None
    if pair.is_folder and len(os.fsencode(pair.path)) > MAX_PATH_BYTES:
        return "too_deep"
    if not pair.is_folder and large.is_too_large(pair.path, now.st_size):
        return "too_large"
    needed = os.R_OK | os.X_OK if pair.is_folder else os.R_OK
    readable = os.access(pair.name, needed, dir_fd=folder, follow_symlinks=False)
    return None if readable else "unreadable"
