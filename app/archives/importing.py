"""An import is built out of the way, and takes its place only when it is whole and on disk."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from app.archives import flushing, formats
from app.archives.members import Member, too_many_bytes
from app.archives.unpacking import Unpacker
from app.audit.actions import Action
from app.auth.caller import Scope
from app.errors import Conflict
from app.files import beneath, locks, names
from app.files.removal import remove_tree
from app.snapshots import auto
from app.workspaces import folders, registry
from app.workspaces.changes import begin_change
from app.workspaces.workspace import Workspace

STAGING_PREFIX = ".paddock-import-"


def import_archive(
    workspace: Workspace, given: str, source: formats.Read, size: int | None, strip: int = 0
) -> dict[str, Any]:
    """`size` is the archive's, where it is known."""
    if (size or 0) > formats.largest_upload():
        raise too_many_bytes()
    return import_members(workspace, given, lambda scratch: formats.read(source, scratch), strip)


def import_members(
    workspace: Workspace, given: str, members: Callable[[int], Iterable[Member]], strip: int = 0
) -> dict[str, Any]:
    """`members` is given a folder for temporary files."""
    path = _destination(workspace, given)
    with workspace.open_root() as root, beneath.explained(root, path), ExitStack() as stack:
        stack.enter_context(locks.held(key := locks.key(root, f"{STAGING_PREFIX}/{path}")))
        name = f"{STAGING_PREFIX}{key:x}"
        found, nearest = beneath.nearest_folder(root, path)
        stack.callback(os.close, nearest)
        if found == path:
            _require_empty(nearest, path, name)
        begin_change(workspace, Action.ARCHIVE_IMPORT, path=names.shown(path))
        place = stack.enter_context(beneath.closing(_staging_place(workspace, nearest)))
        staging = stack.enter_context(_staged(place, name))
        unpacker = Unpacker(staging, strip)
        flushing.durably(unpacker.unpack, members(staging), staging)
        _destination(registry.afresh(workspace), given)  # An upload can outlast its key.
        if found == path:
            _require_empty(nearest, path, name)
            _move_contents(staging, nearest)
        else:
            parent, _, last = path.rpartition("/")
            stack.callback(os.close, folder := folders.make_beneath(root, parent))
            beneath.rename(place, name, folder, last, overwrite=False)
            os.fsync(folder)
    auto.make_due(workspace)
    return {
        "workspace_id": workspace.id,
        "path": names.shown(path),
        "entries": unpacker.budget.entries,
        "bytes": unpacker.budget.bytes,
        "skipped": unpacker.skipped,
        "skipped_count": unpacker.skipped_count,
    }


def _destination(workspace: Workspace, given: str) -> str:
    workspace.caller.require(Scope.WRITE)
    workspace.require_writable()
    return names.checked(workspace, given)


def _require_empty(folder: int, path: str, staging: str) -> None:
    with os.scandir(folder) as listing:
        present = next((entry.name for entry in listing if entry.name != staging), None)
    if present:
        raise Conflict(
            f"{names.quoted(path)} holds {names.quoted(present)}. An import needs a new or empty "
            "folder: name one in `path`.",
            "folder_not_empty",
        )


def _staging_place(workspace: Workspace, nearest: int) -> int:
    """Outside the workspace where a rename can come from there, so that nobody sees half."""
    if workspace.kind == "managed":
        os.makedirs(path := folders.beside(workspace.id, "imports"), 0o700, exist_ok=True)
        outside = os.open(path, os.O_DIRECTORY)
        try:
            os.rename("absent", "absent", src_dir_fd=outside, dst_dir_fd=nearest)
        except OSError as error:
            if error.errno == errno.ENOENT:  # Between two mounts, EXDEV comes first.
                return outside
        os.close(outside)
    return os.dup(nearest)


@contextmanager
def _staged(place: int, name: str) -> Iterator[int]:
    remove_tree(place, name)  # what a crash left
    os.mkdir(name, dir_fd=place)
    try:
        with beneath.closing(beneath.open_folder(place, name)) as staging:
            yield staging
    finally:
        remove_tree(place, name)


def _move_contents(staging: int, folder: int) -> None:
    """The folder itself must stay: it may be the root, or be mounted in a running session."""
    moved = []
    try:
        for name in os.listdir(staging):
            beneath.rename(staging, name, folder, name, overwrite=False)
            moved.append(name)
    except BaseException:
        for name in moved:
            with suppress(OSError):
                os.rename(name, name, src_dir_fd=folder, dst_dir_fd=staging)
        raise
    os.fsync(folder)
