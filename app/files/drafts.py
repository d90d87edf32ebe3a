"""New content that takes a file's place in one step, or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from app.files.beneath import closing, reached
from app.workspaces import folders

_ACL = "system.posix_acl_access"


@dataclass
class Draft:
    workspace_id: str
    fd: int
    folder: int
    name: str | None = None  # only on a file system without O_TMPFILE, such as NFS

    def publish(self, folder: int, name: str, old: os.stat_result | None, key: int) -> None:
        """Durably make this the file `name`. The caller holds the lock `key`."""
        if old:
            self._inherit(f"{reached(folder)}/{name}", old)
        os.fsync(self.fd)
        if self.name:
            os.rename(self.name, name, src_dir_fd=self.folder, dst_dir_fd=folder)
        elif old or not self._linked(folder, name):
            self._replace(folder, name, f".paddock-{key:x}.tmp")
        os.fsync(folder)

    def _inherit(self, path: str, old: os.stat_result) -> None:
        own = os.fstat(self.fd)
        if (own.st_uid, own.st_gid) != (old.st_uid, old.st_gid):
            with suppress(PermissionError):
                os.fchown(self.fd, -1, old.st_gid)
                os.fchown(self.fd, old.st_uid, -1)
        with suppress(OSError):  # Most files have no ACL.
            os.setxattr(self.fd, _ACL, os.getxattr(path, _ACL, follow_symlinks=False))
        # Without setuid and setgid, which any write clears.
        os.fchmod(self.fd, old.st_mode & 0o777)

    def _linked(self, folder: int, name: str) -> bool:
        try:
            os.link(reached(self.fd), name, dst_dir_fd=folder)
        except FileExistsError:
            return False
        return True

    def _replace(self, folder: int, name: str, interim: str) -> None:
        """Only rename replaces, and it needs a name to start from.

        That name lies outside the workspace, where a crash strands it unseen. If the workspace is
        on another mount it must lie beside the file; the file's next write then clears it.
        """
        with closing(_open_outside(self.workspace_id)) as outside:
            try:
                self._rename_from(outside, interim, folder, name)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                self._rename_from(folder, interim, folder, name)

    def _rename_from(self, start: int, interim: str, folder: int, name: str) -> None:
        if not self._linked(start, interim):
            os.unlink(interim, dir_fd=start)
            os.link(reached(self.fd), interim, dst_dir_fd=start)
        try:
            os.rename(interim, name, src_dir_fd=start, dst_dir_fd=folder)
        except OSError:
            with suppress(OSError):
                os.unlink(interim, dir_fd=start)
            raise


@contextmanager
def new(workspace_id: str, folder: int) -> Iterator[Draft]:
    """A file without a name: if the process dies, the kernel takes it back."""
    name = None
    try:
        fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666, dir_fd=folder)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        name = f".paddock-{secrets.token_hex(8)}.tmp"
        fd = os.open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o666, dir_fd=folder)
    try:
        yield Draft(workspace_id, fd, folder, name)
    finally:
        os.close(fd)
        if name:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)


def _open_outside(workspace_id: str) -> int:
    path = folders.beside(workspace_id, "drafts")
    with suppress(FileNotFoundError):
        return os.open(path, os.O_PATH)
    os.makedirs(path, 0o700, exist_ok=True)
    return os.open(path, os.O_PATH)
