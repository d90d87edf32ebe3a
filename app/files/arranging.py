"""Making folders, and moving and deleting names. A link is moved or deleted as itself."""

import errno
import os
import stat
from contextlib import ExitStack

from app.audit.actions import Action
from app.errors import Conflict, Forbidden, InvalidPath
from app.files import beneath, locks, names
from app.files.names import quoted, shown
from app.files.removal import remove_tree
from app.files.versions import ALWAYS, Condition
from app.files.writing import changeable
from app.workspaces import folders
from app.workspaces.changes import begin_change
from app.workspaces.workspace import Workspace
from sandboxd import paths


def make_folder(workspace: Workspace, given: str) -> str:
    """With its parents. One that exists is fine."""
    path = changeable(workspace, given)
    with workspace.open_root() as root, beneath.explained(root, path):
        begin_change(workspace, Action.FILE_MKDIR, path=shown(path))
        try:
            os.close(folders.make_beneath(root, path))
        except NotADirectoryError as error:
            # This raises in turn if the file stands further up.
            os.close(paths.open_beneath(root, path, os.O_PATH))
            message = f"{quoted(path)} exists, and is not a folder."
            raise Conflict(message, "already_exists") from error
    return shown(path)


def delete(
    workspace: Workspace, given: str, recursive: bool = False, condition: Condition = ALWAYS
) -> str:
    path = _removable(workspace, given)
    parent, _, name = path.rpartition("/")
    with (
        workspace.open_root() as root,
        beneath.explained(root, path),
        beneath.closing(beneath.open_folder(root, parent)) as folder,
        locks.held(locks.key(folder, name)),
    ):
        status = os.lstat(name, dir_fd=folder)
        condition.check(folder, name, path, exists=True)
        begin_change(workspace, Action.FILE_DELETE, path=shown(path), recursive=recursive)
        if not stat.S_ISDIR(status.st_mode):
            os.unlink(name, dir_fd=folder)
        elif recursive:
            remove_tree(folder, name)
        else:
            _remove_empty(folder, name, path)
        os.fsync(folder)
    return shown(path)


def move(
    workspace: Workspace, given_source: str, given_target: str, overwrite: bool = False
) -> tuple[str, str]:
    """Makes the target's parents."""
    source, target = _removable(workspace, given_source), _removable(workspace, given_target)
    if target.startswith(f"{source}/"):
        raise InvalidPath(f"{quoted(source)} cannot be moved into itself.")
    old_parent, _, old_name = source.rpartition("/")
    new_parent, _, new_name = target.rpartition("/")
    with workspace.open_root() as root, ExitStack() as stack:
        with beneath.explained(root, source):
            stack.callback(os.close, old := beneath.open_folder(root, old_parent))
            os.lstat(old_name, dir_fd=old)
        begin_change(workspace, Action.FILE_MOVE, path=shown(source), to=shown(target))
        with beneath.explained(root, new_parent):
            stack.callback(os.close, new := folders.make_beneath(root, new_parent))
        stack.enter_context(locks.held(locks.key(old, old_name), locks.key(new, new_name)))
        with beneath.explained(root, source):
            try:
                beneath.rename(old, old_name, new, new_name, overwrite)
            except OSError as error:
                if error.errno in (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY):
                    raise _in_the_way(target, overwrite) from error
                raise
            os.fsync(new)
            if new_parent != old_parent:
                os.fsync(old)
    return shown(source), shown(target)


def _removable(workspace: Workspace, given: str) -> str:
    path = changeable(workspace, given)
    if workspace.mount_mode == "write_no_delete":
        raise Forbidden(
            "Nothing is deleted or moved in this workspace (mount_mode write_no_delete). "
            "Files can be added, rewritten and emptied.",
            "mount_mode_forbids",
        )
    if not path:
        raise InvalidPath("The workspace's root cannot be deleted or moved. Name something in it.")
    if names.leads_in(workspace, path):
        message = f"{quoted(path)} is one of allow_subpaths. Only what is in it can go."
        raise Forbidden(message, "subpath_forbidden")
    return path


def _remove_empty(folder: int, name: str, path: str) -> None:
    try:
        os.rmdir(name, dir_fd=folder)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        message = f"{quoted(path)} is not empty. Set `recursive` to delete all that it holds."
        raise Conflict(message, "folder_not_empty") from error


def _in_the_way(target: str, overwrite: bool) -> Conflict:
    way_out = (
        "A file can replace only a file, and a folder only an empty folder. Delete it first."
        if overwrite
        else "Set `overwrite` to replace it, or choose another name."
    )
    return Conflict(f"{quoted(target)} exists. {way_out}", "already_exists")
