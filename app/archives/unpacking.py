"""Making an archive's members beneath one folder. No link is ever followed."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from app.archives.members import DRIVE, MAC_METADATA, Budget, Member, damaged, too_many_entries
from app.errors import Invalid, InvalidPath
from app.files import beneath
from app.files.names import MAX_PATH_BYTES, quoted, shown, too_long
from app.files.room import Room

MOST_LISTED = 100

_KEPT_BITS = 0o775  # no setuid, setgid or sticky bit, and nothing that everyone may write
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_DISK_BLOCK = 4096
_LATEST = 2**33
_IN_THE_WAY = (errno.ELOOP, errno.ENOTDIR, errno.EISDIR)


@dataclass
class Unpacker:
    top: int
    strip: int = 0
    budget: Budget = field(default_factory=Budget)
    skipped: list[dict[str, str]] = field(default_factory=list)
    skipped_count: int = 0

    def unpack(self, members: Iterable[Member]) -> None:
        self._room = Room()
        self._umask = ~os.fstat(self.top).st_mode & 0o777
        self._parent, self._folder = "", os.dup(self.top)
        try:
            for count, member in enumerate(members):
                if count > 2 * self.budget.most.max_entries:  # Even those that make nothing.
                    raise too_many_entries()
                self._add(member)
        finally:
            os.close(self._folder)
        if self.skipped_count and not self.budget.entries:
            raise Invalid("Nothing of this archive is left to import. Lower strip_components.")

    def _add(self, member: Member) -> None:
        if member.name == "/":  # Dropbox's zips list their own root so.
            return
        path = self._placed(member.name)
        if member.kind == "special":
            raise _refused(member.name, "is a device, a FIFO or another special file")
        if member.name.partition("/")[0] == MAC_METADATA:
            self._skip(member, "macOS metadata")
        elif not path:
            self._skip(member, "removed by strip_components")
        else:
            try:
                self._make(path, member)
            except OSError as error:
                if error.errno in _IN_THE_WAY:
                    fault = "would pass through a link or a file, or take a folder's place"
                    raise _refused(member.name, fault) from error
                raise

    def _placed(self, name: str) -> str:
        """Where an entry goes. As in tar, a leading `./` counts as a component."""
        # Most archives begin every name so, and this spares them the slow way below.
        parts = (name if self.strip else name.removeprefix("./")).split("/")
        if ".." in parts or name.startswith("/") or DRIVE.match(name):
            raise _refused(name, "would land outside the folder")
        if "\0" in name:
            raise _refused(name, "has a NUL in its name")
        if self.strip or "" in parts or "." in parts:
            parts = [part for part in [*filter(None, parts)][self.strip :] if part != "."]
        if too_long(path := "/".join(parts)):
            raise _refused(name, "has too long a name")
        return path

    def _skip(self, member: Member, reason: str) -> None:
        if member.kind != "folder":
            self.skipped_count += 1
            if len(self.skipped) < MOST_LISTED:
                self.skipped.append({"path": shown(member.name[:MAX_PATH_BYTES]), "reason": reason})

    def _make(self, path: str, member: Member) -> None:
        parent, _, name = path.rpartition("/")
        if parent != self._parent:
            self._enter(parent)
        if member.kind == "folder":
            self._make_folder(name, member.mode)
        elif member.kind == "hardlink":
            self._copy(name, member)
        else:
            self._make_leaf(name, member)

    def _enter(self, path: str) -> None:
        found, folder = beneath.nearest_folder(self.top, path)
        self._move_to(folder)
        # Many archives list no folders.
        for name in filter(None, path.removeprefix(found).split("/")):
            os.mkdir(name, dir_fd=self._folder)
            self._spend()
            self._move_to(beneath.open_folder(self._folder, name))
        self._parent = path

    def _spend(self, size: int = 0) -> None:
        self.budget.spend(size)
        self._room.spend(self.top, size + _DISK_BLOCK)

    def _move_to(self, folder: int) -> None:
        os.close(self._folder)
        self._folder = folder

    def _make_folder(self, name: str, mode: int) -> None:
        mode = mode & _KEPT_BITS | 0o700
        with suppress(FileExistsError):
            os.mkdir(name, mode, dir_fd=self._folder)
            self._spend()
            if not mode & self._umask:
                return
        with beneath.closing(beneath.open_folder(self._folder, name)) as folder:
            os.fchmod(folder, mode)

    def _copy(self, name: str, member: Member) -> None:
        """The file routes refuse a file with several names, so each gets its own copy."""
        try:
            fd, status = beneath.open_file(self.top, self._placed(member.target))
        except (OSError, InvalidPath) as error:
            raise _refused(member.name, "is a hard link to no file in the archive") from error
        with beneath.closing(fd):
            member.size, member.content = status.st_size, beneath.chunks(fd, 0, status.st_size)
            self._make_leaf(name, member)

    def _make_leaf(self, name: str, member: Member) -> None:
        self._spend(member.size)
        make = self._make_link if member.kind == "symlink" else self._make_file
        try:
            make(name, member)
        except FileExistsError:
            os.unlink(name, dir_fd=self._folder)
            self._skip(member, "a later entry took the place of an earlier one")
            make(name, member)

    def _make_link(self, name: str, member: Member) -> None:
        if not 0 < len(os.fsencode(member.target)) <= MAX_PATH_BYTES or "\0" in member.target:
            raise _refused(member.name, "is a link without a valid target")
        os.symlink(member.target, name, dir_fd=self._folder)

    def _make_file(self, name: str, member: Member) -> None:
        mode = member.mode & _KEPT_BITS | 0o400
        fd = os.open(name, _CREATE, mode, dir_fd=self._folder)
        try:
            if beneath.write_all(fd, member.content) != member.size:
                raise damaged(f"{quoted(member.name)} is shorter than it claims")
            if mode & self._umask:
                os.fchmod(fd, mode)
            if -_LATEST < member.mtime < _LATEST:
                os.utime(fd, (member.mtime, member.mtime))
        finally:
            os.close(fd)


def _refused(name: str, fault: str) -> InvalidPath:
    return InvalidPath(
        f"The entry {quoted(name[:300])} {fault}. Nothing was imported. Leave that entry out."
    )
