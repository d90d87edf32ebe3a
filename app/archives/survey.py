"""Looking a folder over before its export begins, while a refusal can still be an answer."""

import os
import re
import stat
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pathspec import GitIgnoreSpec

from app.archives import zip
from app.archives.importing import STAGING_PREFIX
from app.archives.members import Budget, Format, limits, too_many_bytes, too_many_entries
from app.archives.unpacking import MOST_LISTED
from app.dlp import service as dlp
from app.errors import Forbidden, Invalid, InvalidPath, TooLarge
from app.files import beneath
from app.files.names import quoted, shown, too_long
from app.files.walk import Entry, Walk
from app.workspaces.workspace import Workspace

_SPECIAL = "is a special file"  # It has no content, so an export is whole without it.
_WITHHELD = "is withheld by DLP"
_UNREADABLE = "cannot be read"
_LINKED_OUT = "has a hard link outside what is exported"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_WAY_OUT = "Leave such files out with `exclude`, or ask for the rest with `partial`."


@dataclass
class Selection:
    workspace: Workspace
    start: str
    exclude: Sequence[str]

    def __post_init__(self) -> None:
        self.cut = len(self.start) + bool(self.start)  # what a path loses in the archive
        try:
            self._spec = GitIgnoreSpec.from_lines(self.exclude, backend="re2")
        except (ValueError, re.error) as error:
            raise Invalid(f"exclude: Give patterns as in .gitignore. {error}.") from error

    def walk(self, root: int) -> Walk:
        widest = limits().max_entries
        return Walk(self.workspace, root, self.start, enters=self._enters, widest=widest)

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and self._spec.match_file(shown(path[self.cut :]))

    def _enters(self, prefix: str) -> bool:
        return not (self.excludes(prefix) or f"/{STAGING_PREFIX}" in f"/{prefix[self.cut :]}")


def stamp(status: os.stat_result) -> int:
    """Differs once a file has changed."""
    return hash((status.st_ino, status.st_ctime_ns, status.st_size))


@dataclass
class Survey:
    selection: Selection
    kind: Format
    budget: Budget = field(default_factory=Budget)
    left_out: dict[str, str] = field(default_factory=dict)  # each path, and why
    cleared: set[int] = field(default_factory=set)  # stamps of what `deny` lets out
    links: Counter[int] = field(default_factory=Counter)  # by inode, the names not met
    sensitivity: dlp.Sensitivity | None = None
    _linked: dict[str, int] = field(default_factory=dict)
    _directory_bytes: int = 0  # of a zip
    _uid: int = field(default_factory=os.geteuid)
    _classes: set[str] = field(default_factory=set)

    def take(self, root: int) -> None:
        workspace, walk = self.selection.workspace, self.selection.walk(root)
        self.sensitivity = dlp.screen(workspace, b"")
        for entry in walk.entries():
            if entry.name != "." and self.selection.excludes(entry.path):
                continue
            try:
                fault = self._fault(entry)
            except FileNotFoundError:
                continue
            except OSError as error:
                walk.note(entry.path, error)
                continue
            if fault:
                self.left_out[entry.path] = fault
            sent = not fault and stat.S_ISREG(entry.status.st_mode)
            self.budget.spend(entry.status.st_size if sent else 0)
            if self.kind == "zip" and not fault:
                self._spend_directory(entry.path[self.selection.cut :])
        if walk.stopped:
            raise too_many_entries()
        self.left_out |= dict.fromkeys(walk.unreadable, _UNREADABLE)
        self.left_out |= {p: _LINKED_OUT for p, inode in self._linked.items() if self.links[inode]}

    def require_whole(self) -> None:
        faults = {path: fault for path, fault in self.left_out.items() if fault != _SPECIAL}
        if not faults:
            return
        listed = [{"path": shown(p), "reason": faults[p]} for p in list(faults)[:MOST_LISTED]]
        details = {"count": len(faults), "files": listed}
        if withheld := [path for path, fault in faults.items() if fault == _WITHHELD]:
            classes = sorted(self._classes)
            raise Forbidden(
                f"DLP withholds {len(withheld)} of these files ({', '.join(classes)}), such as "
                f"{quoted(withheld[0])}. {_WAY_OUT}",
                "dlp_denied",
                details | {"classes": classes},
            )
        path, fault = next(iter(faults.items()))
        raise InvalidPath(f"{quoted(path)} {fault}. {_WAY_OUT}", details=details)

    def _spend_directory(self, path: str) -> None:
        self._directory_bytes += zip.RECORD_BYTES + len(path.encode())
        if self._directory_bytes > zip.largest_directory():
            raise TooLarge("These paths are too many and too long for a zip. Export them as a tar.")

    def _fault(self, entry: Entry) -> str | None:
        path, status = entry.path[self.selection.cut :], entry.status
        if too_long(path):
            return "has too long a path"
        if self.kind == "zip" and _NOT_UTF8.search(path):
            return "has a name that is not UTF-8, which a tar can hold but a zip cannot"
        if not stat.S_ISREG(status.st_mode):
            return (
                None if stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode) else _SPECIAL
            )
        if status.st_nlink > 1:
            self._linked[entry.path] = inode = status.st_ino
            self.links[inode] = self.links.get(inode, status.st_nlink) - 1
        if self.sensitivity is not None:
            return self._screen(entry)
        own = status.st_uid == self._uid and status.st_mode & stat.S_IRUSR
        return None if own or os.access(entry.name, os.R_OK, dir_fd=entry.folder) else _UNREADABLE

    def _screen(self, entry: Entry) -> str | None:
        workspace = self.selection.workspace
        with beneath.closing(beneath.open_here(entry.folder, entry.name)) as fd:
            status = os.fstat(fd)
            if not stat.S_ISREG(status.st_mode):
                return _SPECIAL
            # `label` reads to the end, and a sparse file can claim terabytes.
            if workspace.dlp_mode == "label" and status.st_size > limits().max_bytes:
                raise too_many_bytes()
            try:
                found = dlp.screen_file(workspace, fd)
            except Forbidden as refusal:
                self._classes.update(refusal.details["classes"])
                return _WITHHELD
        if found:
            self.sensitivity = dlp.combined(self.sensitivity, found)
        if workspace.dlp_mode == "deny":
            self.cleared.add(stamp(status))
        return None
