"""Walking the workspace and storing what is new."""

import os
import stat
import time
from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from app.errors import NoSpace, TooLarge
from app.files.beneath import open_folder
from app.files.names import MAX_PATH_BYTES
from app.snapshots import known, large, live, trees
from app.snapshots.known import Folder, Stamp, encode, stamp_of
from app.snapshots.objects import EMPTY_TREE, TREE, Objects
from app.snapshots.region import Region, joined
from app.snapshots.settings import limits
from app.snapshots.store import Listing
from app.snapshots.trees import Entry, Reason

# Clocks tick coarsely, so a file written this recently could change again and keep its ctime.
_SETTLING_NS = 2 * 10**9
_UNKNOWN = Folder()
# Down to this depth a folder is opened from its parent, and below it from the root.
_MOST_OPEN = 16
_FOLDER_FLAGS = os.O_DIRECTORY | os.O_NOFOLLOW


class Scan:
    """`may_unlock` says of a closed path whether its mode may be changed in order to read it."""

    def __init__(
        self,
        objects: Objects,
        root: int,
        region: Region,
        before: dict[bytes, Folder],
        may_unlock: Callable[[str], bool],
    ) -> None:
        self._objects, self._root, self._region = objects, root, region
        self._before, self._may_unlock = before, may_unlock
        self._limits = limits()
        self._room = self._limits.entries
        self._deadline = time.monotonic() + self._limits.seconds
        self._settled = time.time_ns() - _SETTLING_NS
        self._trail: list[int] = []  # the open folders, from the root down
        self.folders: dict[bytes, Folder] = {}
        self.skipped = Listing()
        self.reads = 0  # a measure of the work that remembering this scan saves the next

    def run(self) -> Entry:
        """The root's entry. Paths are bytes for as long as nothing has changed: that is quicker."""
        top: dict[bytes, Entry] = {}
        pending, visited = [(b"", b"", 0, top)], []
        try:
            while pending:
                key, name, depth, siblings = pending.pop()
                self._close_trail(depth)
                found = self._visit(key, name, depth)
                if isinstance(found, Entry):
                    siblings[name] = found
                elif found:
                    folder, mode = found
                    children: dict[bytes, Entry] = {}
                    self.folders[key] = folder
                    visited.append((folder, mode, name, siblings, children))
                    if folder.subfolders:
                        prefix, names = key and key + b"/", folder.subfolders.split(b"/")
                        pending += [(prefix + n, n, depth + 1, children) for n in names]
        finally:
            self._close_trail(0)
        for folder, mode, name, siblings, children in reversed(visited):
            if siblings is top and not folder.names and not children:
                return Entry("folder", mode, EMPTY_TREE)  # Nothing needs storing.
            siblings[name] = Entry("folder", mode, self._tree(folder, children))
        return top[b""]

    def _close_trail(self, depth: int) -> None:
        while len(self._trail) > depth:
            os.close(self._trail.pop())

    def _tree(self, folder: Folder, children: dict[bytes, Entry]) -> bytes:
        subtrees = encode(children) if children else b""
        if not folder.tree or subtrees != folder.subtrees:
            entries = {name: entry for name, (_, entry) in folder.by_name().items()}
            entries |= {os.fsdecode(name): entry for name, entry in children.items()}
            folder.tree, folder.subtrees = trees.add_folder(self._objects.add, entries), subtrees
        return folder.tree

    def _visit(self, key: bytes, name: bytes, depth: int) -> tuple[Folder, int] | Entry | None:
        """The folder and its mode, or why it is skipped, or None if it is gone."""
        if len(key) > MAX_PATH_BYTES:
            return self._skip(os.fsdecode(key), "too_deep")
        try:
            try:
                return self._read_folder(key, name, depth)
            except PermissionError:
                if (mode := self._unlock(os.fsdecode(key))) is None:
                    raise
                self._close_trail(depth)
                return self._read_folder(key, name, depth)[0], mode
        except OSError as error:
            if key and isinstance(error, FileNotFoundError):
                return None
            if key and live.is_unreadable(error):
                return self._skip(os.fsdecode(key), "unreadable")
            raise

    def _read_folder(self, key: bytes, name: bytes, depth: int) -> tuple[Folder, int]:
        if 0 < depth < _MOST_OPEN:
            fd = os.open(name, _FOLDER_FLAGS, dir_fd=self._trail[-1])
        else:
            self._close_trail(_MOST_OPEN - 1)
            fd = open_folder(self._root, os.fsdecode(key))
        self._trail.append(fd)
        status = os.fstat(fd)
        folder = before = self._before.get(key, _UNKNOWN)
        if folder.stamp != stamp_of(status):
            folder = self._list(fd, os.fsdecode(key), before, self._stamp(status))
        names = known.split_raw(folder.names)
        self._room -= len(names) + 1
        self._check_limits()
        if not folder.tree or known.stamps_now(fd, names) != folder.stamps:
            folder = self._read_files(fd, os.fsdecode(key), folder, before)
        return folder, stat.S_IMODE(status.st_mode)

    def _list(self, fd: int, path: str, before: Folder, stamp: Stamp | None) -> Folder:
        with os.scandir(fd) as listing:
            # One more than there is room for shows that it is too many.
            wanted = islice(listing, self._room + 1) if self._region.covers(path) else listing
            is_folder = {e.name: e.is_dir(follow_symlinks=False) for e in wanted}
        names = sorted(self._region.narrow(path, is_folder))
        if len(names) > self._room:
            self._room = -1
            self._check_limits()
        others = [name for name in names if not is_folder[name]]
        if not self._region.covers(path):
            others = [name for name in others if self._region.covers(joined(path, name))]
        self.reads += 1
        listed = known.join(others)
        return replace(
            before,
            stamp=stamp,
            names=listed,
            subfolders=known.join([name for name in names if is_folder[name]]),
            tree=before.tree if listed == before.names else b"",
        )

    def _read_files(self, fd: int, path: str, listed: Folder, before: Folder) -> Folder:
        seen = before.by_name()
        folder = Folder(listed.stamp, subfolders=listed.subfolders)
        names, stamps, entries = [], [], []
        for name, status in live.statuses(fd, known.split(listed.names)).items():
            stamp, entry = seen.get(name, (None, None))
            if not entry or stamp != stamp_of(status):
                try:
                    entry = self._read_file(fd, joined(path, name), name, status)
                except FileNotFoundError:
                    continue
                stamp = None if entry.is_skipped else self._stamp(status)
            names.append(name)
            stamps.append(stamp)
            entries.append(entry)
            if not entry.is_skipped:
                folder.files += 1
                folder.size += status.st_size
        folder.names, folder.stamps = known.join(names), encode(stamps)
        folder.entries = encode(entries)
        return folder

    def _read_file(self, fd: int, path: str, name: str, status: os.stat_result) -> Entry:
        if stat.S_ISDIR(status.st_mode):  # It became one since the listing.
            return self._skip(path, "unreadable")
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return self._skip(path, "special")
        if large.is_too_large(path, status.st_size):
            return self._skip(path, "too_large")
        self.reads += 1 + status.st_size // 2**15
        self._check_limits()
        try:
            return live.read_entry(self._objects.add, fd, name, status)
        except live.Unreadable:
            if self._unlock(path) is None:
                return self._skip(path, "unreadable")
            return self._read_file(fd, path, name, status)

    def _stamp(self, status: os.stat_result) -> Stamp | None:
        return stamp_of(status) if status.st_ctime_ns < self._settled else None

    def _unlock(self, path: str) -> int | None:
        return live.unlock(self._root, path) if self._may_unlock(path) else None

    def _skip(self, path: str, reason: Reason) -> Entry:
        self.skipped.add(path, reason)
        return Entry(reason, 0, self._objects.add(TREE, b""))

    def _check_limits(self) -> None:
        most = self._limits
        if self._room < 0:
            raise TooLarge(
                f"The workspace has over {most.entries} files and folders, the most that a "
                "snapshot holds (PADDOCK_SNAPSHOT_ENTRIES).",
                "snapshot_too_large",
            )
        if time.monotonic() > self._deadline:
            raise TooLarge(
                f"Reading the workspace took over {most.seconds} seconds, the longest that a "
                "snapshot may (PADDOCK_SNAPSHOT_SECONDS).",
                "snapshot_too_large",
            )
        if self._objects.added_bytes > most.store_bytes:
            raise store_full()


def store_full() -> NoSpace:
    return NoSpace(
        f"This workspace's snapshots would take over {limits().store_bytes} bytes "
        "(PADDOCK_SNAPSHOT_STORE_BYTES), and the recent ones are not given up for a new one. "
        "A reviewer can delete some.",
        "snapshot_store_full",
    )
