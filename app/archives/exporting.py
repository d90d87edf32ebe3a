"""A folder on its way out. It is surveyed first, and then read as it is sent."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from app.archives import formats
from app.archives.members import CHUNK, DRIVE, MAC_METADATA, Budget, Format, Member
from app.archives.survey import Selection, Survey, stamp
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import Conflict
from app.files import beneath, names
from app.workspaces.recheck import while_allowed
from app.workspaces.workspace import Workspace


def prepare(
    workspace: Workspace, given: str, kind: Format, exclude: Sequence[str], partial: bool
) -> "Export":
    workspace.caller.require(Scope.READ)
    path = names.browsable(workspace, given)
    survey = Survey(Selection(workspace, path, exclude), kind)
    with workspace.open_root() as root:
        survey.take(root)
    if not partial:
        survey.require_whole()
    audit.record(
        workspace.caller,
        Action.ARCHIVE_EXPORT,
        workspace.id,
        path=names.shown(path),
        bytes=survey.budget.bytes,
        left_out=len(survey.left_out),
    )
    return Export(workspace, survey)


@dataclass
class Export:
    workspace: Workspace
    survey: Survey
    done: int = 0  # bytes of files read so far

    @property
    def filename(self) -> str:
        folder = names.shown(self.survey.selection.start).rpartition("/")[2]
        return f"{folder or self.workspace.name.replace('/', '_')}.{self.survey.kind}"

    def chunks(self) -> Iterator[bytes]:
        """If this raises, what came before it lacks an end, and no reader takes it for whole."""
        written = formats.write(self._members(), self.survey.kind)
        return while_allowed(self.workspace, written)

    def _members(self) -> Iterator[Member]:
        selection, left_out, budget = self.survey.selection, self.survey.left_out, Budget()
        with self.workspace.open_root() as root:
            walk = selection.walk(root)
            for prefix, folder, found, first in walk.runs():
                if first and prefix[:-1] != selection.start and prefix[:-1] not in left_out:
                    budget.spend()
                    status = os.fstat(folder)
                    mode = status.st_mode & 0o777
                    yield Member(self._name(prefix[:-1]), "folder", mode, status.st_mtime)
                for name in found:
                    if (path := prefix + name) not in left_out and not selection.excludes(path):
                        yield from self._leaf(folder, name, path, budget)
            if walk.stopped or not left_out.keys() >= set(walk.unreadable):
                raise _changed(selection.start)

    def _name(self, path: str) -> str:
        name = path[self.survey.selection.cut :]
        # An import would take these for a drive, or for macOS's metadata.
        return f"./{name}" if name.startswith(MAC_METADATA) or DRIVE.match(name) else name

    def _leaf(self, folder: int, name: str, path: str, budget: Budget) -> Iterator[Member]:
        try:
            fd = beneath.open_here(folder, name)
        except FileNotFoundError:
            return
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise _changed(path) from error
            budget.spend()
            with suppress(FileNotFoundError):
                mtime, target = (
                    os.lstat(name, dir_fd=folder).st_mtime,
                    os.readlink(name, dir_fd=folder),
                )
                yield Member(self._name(path), "symlink", 0o777, mtime, target=target)
            return
        try:
            status = os.fstat(fd)
            self._require_as_surveyed(path, fd, status)
            budget.spend(size := status.st_size)
            content = self._content(path, fd, status)
            mode = status.st_mode & 0o777
            yield Member(self._name(path), "file", mode, status.st_mtime, size, content)
        finally:
            os.close(fd)

    def _require_as_surveyed(self, path: str, fd: int, status: os.stat_result) -> None:
        linked_out = status.st_nlink > 1 and self.survey.links.get(status.st_ino) != 0
        if linked_out or not stat.S_ISREG(status.st_mode):
            raise _changed(path)
        unseen = self.workspace.dlp_mode == "deny" and stamp(status) not in self.survey.cleared
        if unseen and dlp.withheld(self.workspace, fd):
            raise _changed(path)

    def _content(self, path: str, fd: int, status: os.stat_result) -> Iterator[bytes]:
        left = status.st_size
        for chunk in beneath.chunks(fd, 0, left, CHUNK):
            if self.workspace.dlp_mode == "deny" and stamp(os.fstat(fd)) != stamp(status):
                raise _changed(path)
            left -= len(chunk)
            self.done += len(chunk)
            yield chunk
        if left:
            raise _changed(path)


def _changed(path: str) -> Conflict:
    return Conflict(f"{names.quoted(path)} changed during the export. Try again.")
