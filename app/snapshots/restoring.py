"""Making the workspace equal a snapshot.

Each folder is opened from the root with no link followed, and every change names one entry of an
open folder. No existing file is written to. The work is derived from what is there, so a restore
that was killed is finished by the next.
"""

import fnmatch
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from app.files.beneath import closing, open_folder, sync_file_system
from app.files.room import Room
from app.snapshots import large, live, trees
from app.snapshots.comparison import Comparison, Pair, out_of_reach, unchanged
from app.snapshots.objects import Damaged
from app.snapshots.settings import BELOW_THE_FLOOR
from app.snapshots.store import Listing, Snapshot
from app.snapshots.trees import Entry

_INTERIM = ".paddock-restore-"


class Restore:
    def __init__(self, comparison: Comparison, root: int, replace_oversized: bool) -> None:
        self._comparison, self._root, self._replace_oversized = comparison, root, replace_oversized
        self._objects, self._region = comparison.objects, comparison.region
        self._interim = _INTERIM + secrets.token_hex(8)  # No command can have taken this name.
        self._room = Room(BELOW_THE_FLOOR)
        self._pending: list[Pair] = []
        self._holding: set[str] = set()  # folders in which something stays
        self.restored = self.removed = 0
        self.skipped = Listing()
        self.failures: list[tuple[str, OSError | Damaged]] = []

    def run(self, snapshot: Snapshot) -> None:
        top = Entry("folder", snapshot.mode | stat.S_IRWXU, snapshot.root)
        self._pending.append(Pair("", "", top, os.fstat(self._root), None))
        entered = []
        while self._pending:
            pair = self._pending.pop()
            with self._noting(pair.path):
                live.unlock(self._root, pair.path)
                entered.append(pair)
                with closing(open_folder(self._root, pair.path)) as folder:
                    self._fill(folder, pair)
        # Innermost first: only now is a folder empty, or may it be closed again.
        for pair in reversed(entered):
            with self._noting(pair.path):
                self._leave(pair)
        with self._noting(""):
            sync_file_system(self._root)

    @contextmanager
    def _noting(self, path: str) -> Iterator[None]:
        """One entry's trouble does not stop the others."""
        try:
            yield
        except (OSError, Damaged) as error:
            self.failures.append((path, error.with_traceback(None)))

    def _fill(self, folder: int, parent: Pair) -> None:
        if not self._region.covers(parent.path) and self._comparison.admits(parent.path):
            # What a killed restore left. In the region it goes as any newer file does.
            for name in fnmatch.filter(os.listdir(folder), _INTERIM + "[0-9a-f]" * 16):
                with suppress(OSError):
                    os.unlink(name, dir_fd=folder)
        pairs = self._comparison.pairs(parent.path, folder, parent.subtree)
        oversized = {
            pair.path
            for pair in pairs
            if pair.now
            and large.is_too_large(pair.path, pair.now.st_size)
            and self._spared(folder, pair)
        }
        # What goes, goes first: the disk may be full of it.
        start = len(self._pending)
        for pair in sorted(pairs, key=lambda pair: pair.then is not None):
            if unchanged(folder, pair) and (
                not pair.is_folder or self._comparison.is_intact(pair.path, pair.subtree)
            ):
                continue
            if oversized and large.needed_by(pair.path, not pair.then) in oversized:
                self._spare(pair, "too_large")
            else:
                with self._noting(pair.path):
                    self._settle(folder, pair)
        self._pending[start:] = reversed(self._pending[start:])

    def _settle(self, folder: int, pair: Pair) -> None:
        then, now = pair.then, pair.now
        if reason := self._spared(folder, pair):
            self._spare(pair, reason)
        elif pair.is_folder:
            self._pending.append(pair)
        elif not self._region.covers(pair.path):
            self._make_way(folder, pair)
        elif not then:
            with suppress(FileNotFoundError):
                os.unlink(pair.name, dir_fd=folder)
                self.removed += 1
        elif pair.was_folder:
            self._make_folder(folder, pair)
        else:
            self._write(folder, pair.name, then, now)

    def _spare(self, pair: Pair, reason: trees.Reason) -> None:
        """Content that is gone, and cannot come back, is listed too."""
        if pair.now or reason != "special":
            self.skipped.add(pair.path, reason)
        if pair.now:
            self._holding.add(pair.path.rpartition("/")[0])

    def _spared(self, folder: int, pair: Pair) -> trees.Reason | None:
        """What the snapshot does not hold, or the one of the present could not, stays."""
        if pair.then and pair.then.is_skipped:
            return cast(trees.Reason, pair.then.kind)
        reason = out_of_reach(folder, pair)
        if reason and pair.then and pair.now:
            if reason == "unreadable" and pair.now.st_uid == os.geteuid():
                return None  # That snapshot opened it, and holds it.
            if reason == "too_large" and self._replace_oversized:
                return None
        return reason

    def _make_way(self, folder: int, pair: Pair) -> None:
        """A folder above the region is missing. What stands in its place may not be ours to see."""
        if pair.was_folder:
            self._make_folder(folder, pair if self._comparison.admits(pair.path) else _absent(pair))

    def _make_folder(self, folder: int, pair: Pair) -> None:
        if pair.now:
            os.unlink(pair.name, dir_fd=folder)
        os.mkdir(pair.name, 0o700, dir_fd=folder)
        _give_owner(folder, pair.name, None)
        self._pending.append(_absent(pair))

    def _leave(self, pair: Pair) -> None:
        is_covered = self._region.covers(pair.path)
        if is_covered and not pair.was_folder and self._remove_folder(pair):
            return
        if pair.then and pair.was_folder and (is_covered or not pair.now):
            mode = pair.then.mode
            self.restored += not pair.now or live.mode_of(pair.now) != mode
        else:
            assert pair.now
            mode = live.mode_of(pair.now)
        with closing(open_folder(self._root, pair.path)) as folder:
            if live.mode_of(os.fstat(folder)) != mode:
                os.fchmod(folder, mode)

    def _remove_folder(self, pair: Pair) -> bool:
        """False where it still holds something that was spared."""
        above = pair.path.rpartition("/")[0]
        if pair.path in self._holding and not pair.then:
            self._holding.add(above)
            return False
        with closing(open_folder(self._root, above)) as parent:
            os.rmdir(pair.name, dir_fd=parent)
            self.removed += 1
            if pair.then:
                self._write(parent, pair.name, pair.then, None)
        return True

    def _write(self, folder: int, name: str, entry: Entry, old: os.stat_result | None) -> None:
        try:
            if entry.kind == "link":
                os.symlink(self._objects.read(entry.content), self._interim, dir_fd=folder)
                _give_owner(folder, self._interim, old)
            else:
                self._write_file(folder, entry, old)
            os.rename(self._interim, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(self._interim, dir_fd=folder)
            raise
        self.restored += 1

    def _write_file(self, folder: int, entry: Entry, old: os.stat_result | None) -> None:
        fd = os.open(self._interim, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600, dir_fd=folder)
        with open(fd, "wb", buffering=2**16) as file:
            for part in trees.read_parts(self._objects, entry):
                if part == trees.ZEROS:
                    file.truncate(file.seek(len(part), os.SEEK_CUR))
                else:
                    self._room.spend(fd, len(part))
                    file.write(part)
            file.flush()
            _give_owner(folder, fd, old)
            is_ours = not entry.mode & live.SET_ID or live.is_ours(os.fstat(fd))
            os.fchmod(fd, entry.mode if is_ours else entry.mode & ~live.SET_ID)


def _absent(pair: Pair) -> Pair:
    return pair._replace(now=None)


def _give_owner(folder: int, made: int | str, old: os.stat_result | None) -> None:
    """That of what it replaces. A service that is root must not take over a person's files."""
    model = old or (os.fstat(folder) if os.geteuid() == 0 else None)
    if model and not live.is_ours(model):
        with suppress(PermissionError):
            if isinstance(made, int):
                os.fchown(made, model.st_uid, model.st_gid)
            else:
                os.chown(made, model.st_uid, model.st_gid, dir_fd=folder, follow_symlinks=False)
