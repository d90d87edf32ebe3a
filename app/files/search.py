"""Finding files by name and by content."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import Forbidden, TooLarge
from app.files import beneath, listing, names, reading
from app.files.globs import Glob
from app.files.literal import Binary, Literal
from app.files.walk import Run, Walk
from app.workspaces.workspace import Workspace
from sandboxd import paths

DEFAULT_LIMIT = 100

_MORE = "There are more matches. Narrow the search, or raise `limit`."
# Always given under `deny`: if it came only with a match, it would tell what such files hold.
_WITHHELD = "Files that DLP refuses, if there are any, are left out."


def find_files(
    workspace: Workspace, pattern: str, path: str = "", limit: int = DEFAULT_LIMIT
) -> dict[str, Any]:
    workspace.caller.require(Scope.READ)
    start = names.browsable(workspace, path)
    glob, found = Glob(pattern, start), list[dict[str, Any]]()
    with workspace.open_root() as root:
        walk = Walk(workspace, root, start, enters=glob.enters).bounded()
        for prefix, fd, files, _ in walk.runs():
            if files and (matches := glob.matching(prefix, files)):
                found += islice(listing.items(fd, prefix, matches), limit + 1 - len(found))
                if len(found) > limit:
                    return {"items": found[:limit], **walk.account(_MORE), "truncated": True}
    return {"items": found, **walk.account()}


def grep(
    workspace: Workspace,
    text: str,
    path: str = "",
    glob: str | None = None,
    ignore_case: bool = False,
    limit: int = DEFAULT_LIMIT,
) -> dict[str, Any]:
    """The lines that hold a literal text. `path` is a folder or a file."""
    workspace.caller.require(Scope.READ)
    start = names.browsable(workspace, path)
    with workspace.open_root() as root:
        walk = Walk(workspace, root, start, regular_only=True).bounded()
        search = _Search(walk, Literal(text, ignore_case, walk.out_of_time), limit)
        for run in _candidates(walk, glob):
            search.look_in(run)
            if search.full:
                break
    return search.result()


def _candidates(walk: Walk, pattern: str | None) -> Iterator[Run]:
    root, start = walk.root, walk.start
    with (
        beneath.explained(root, start),
        beneath.closing(paths.open_beneath(root, start, os.O_PATH)) as handle,
    ):
        status = os.fstat(handle)
        if walk.workspace.admits(start) and not stat.S_ISDIR(status.st_mode):
            beneath.require_ordinary(start, status)
            parent, slash, name = start.rpartition("/")
            with beneath.closing(beneath.open_folder(root, parent)) as folder:
                yield Run(parent + slash, folder, [name], True)
            return
    if not pattern:
        yield from walk.runs()
        return
    glob = Glob(pattern, start)
    walk.enters = glob.enters
    for prefix, fd, files, first in walk.runs():
        yield Run(prefix, fd, glob.matching(prefix, files), first)


@dataclass
class _Search:
    walk: Walk
    literal: Literal
    limit: int
    items: list[dict[str, Any]] = field(default_factory=list)
    labels: list[dlp.Sensitivity] = field(default_factory=list)
    size: int = 0
    binaries: int = 0
    full: str = ""  # why nothing more is taken

    def look_in(self, run: Run) -> None:
        prefix, folder, files, _ = run
        lines_of, out_of_time = self.literal.lines, self.walk.out_of_time
        for name in files:
            if out_of_time():
                return
            try:
                fd = beneath.open_here(folder, name)
            except OSError as error:
                self.walk.note(prefix + name, error)
                continue
            try:
                status = os.fstat(fd)
                if status.st_nlink > 1 or not stat.S_ISREG(status.st_mode):
                    self.walk.leave_out(prefix + name)
                elif lines := lines_of(fd):
                    self._take(prefix + name, fd, status.st_size, lines)
                    if self.full or out_of_time():
                        return
            except Binary:
                self.binaries += 1
            finally:
                os.close(fd)

    def _take(self, path: str, fd: int, size: int, lines: Iterator[tuple[int, str, bool]]) -> None:
        workspace = self.walk.workspace
        if not (found := list(islice(lines, self.limit + 1 - len(self.items)))):
            return
        try:
            sensitivity = reading.screened(workspace, fd, size)
        except (Forbidden, TooLarge):
            if workspace.dlp_mode != "deny":
                self.walk.leave_out(path)
            return
        shown, before = names.shown(path), len(self.items)
        for line, text, clipped in found:
            self.size += len(text.encode())
            if len(self.items) == self.limit:
                self.full = _MORE
            elif self.size > workspace.max_read_bytes:
                self.full = "There are more matches than max_read_bytes allows. Narrow the search."
            else:
                item = {"path": shown, "line": line, "text": text}
                self.items.append(item | {"clipped": True} if clipped else item)
        if sensitivity and len(self.items) > before:
            self.labels.append(sensitivity)

    def result(self) -> dict[str, Any]:
        mode = self.walk.workspace.dlp_mode
        notices = [self.full] if self.full else []
        if self.binaries:
            notices.append(f"Left out {self.binaries} with a NUL byte: binary, or UTF-16 text.")
        if mode == "deny":
            notices.append(_WITHHELD)
        result = {"items": self.items, **self.walk.account(*notices)}
        result["truncated"] = self.walk.stopped or bool(self.full)
        if mode != "off":
            result["sensitivity"] = dlp.combined([], *self.labels)
        return result
