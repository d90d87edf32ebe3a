"""Content on its way in. Each write is atomic and durable."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from app.audit.actions import Action
from app.auth.caller import Scope
from app.errors import InvalidPath, TooLarge
from app.files import beneath, drafts, locks, names, versions
from app.files.room import Room
from app.files.versions import ALWAYS, Condition
from app.workspaces import folders, registry
from app.workspaces.changes import begin_change
from app.workspaces.workspace import Workspace


@dataclass(slots=True)
class Written:
    path: str  # as callers see it
    size: int
    etag: str


def changeable(workspace: Workspace, given: str) -> str:
    """The checks that come before any change to a path."""
    workspace.caller.require(Scope.WRITE)
    workspace.require_writable()
    return names.changeable(workspace, given)


def write(workspace: Workspace, given: str, data: bytes, condition: Condition = ALWAYS) -> Written:
    return _write(workspace, given, [data], len(data), condition)


def write_stream(
    workspace: Workspace,
    given: str,
    chunks: Iterable[bytes],
    announced: int | None,
    condition: Condition = ALWAYS,
) -> Written:
    """If `chunks` raises, nothing has changed."""

    def still_allowed() -> Iterator[bytes]:
        yield from chunks
        changeable(registry.afresh(workspace), given)  # An upload can outlast its key.

    return _write(workspace, given, still_allowed(), announced, condition)


def _write(
    workspace: Workspace,
    given: str,
    chunks: Iterable[bytes],
    announced: int | None,
    condition: Condition,
) -> Written:
    path = _file_path(workspace, given)
    require_fits(workspace, announced or 0)
    parent, _, name = path.rpartition("/")
    with workspace.open_root() as root, beneath.explained(root, path), ExitStack() as stack:
        # Parents are made last, so that a write that fails leaves none.
        nearest, folder = beneath.nearest_folder(root, parent)
        stack.callback(os.close, folder)
        old = _present(folder, name, path) if nearest == parent else None
        condition.check(folder, name, path, old is not None)
        begin_change(workspace, Action.FILE_WRITE, path=names.shown(path), bytes=announced)
        draft = stack.enter_context(drafts.new(workspace.id, folder))
        size = beneath.write_all(draft.fd, _limited(workspace, chunks, folder, old))
        if nearest != parent:
            stack.callback(os.close, folder := folders.make_beneath(root, parent))
        with locks.held(key := locks.key(folder, name)):
            old = _present(folder, name, path)
            condition.check(folder, name, path, old is not None)
            draft.publish(folder, name, old, key)
            return Written(names.shown(path), size, versions.etag(draft.fd))


def rewrite(workspace: Workspace, given: str, change: Callable[[bytes], bytes]) -> Written:
    """Replace a file's content by what `change` makes of it. No other write comes between."""
    path = _file_path(workspace, given)
    parent, _, name = path.rpartition("/")
    with workspace.open_root() as root, beneath.explained(root, path), ExitStack() as stack:
        stack.callback(os.close, folder := beneath.open_folder(root, parent))
        stack.enter_context(locks.held(key := locks.key(folder, name)))
        _present(folder, name, path)
        fd, old = beneath.open_file(folder, name)
        stack.callback(os.close, fd)
        require_fits(workspace, old.st_size)
        data = change(beneath.read(fd, old.st_size))
        require_fits(workspace, len(data))
        begin_change(workspace, Action.FILE_EDIT, path=names.shown(path), bytes=len(data))
        draft = stack.enter_context(drafts.new(workspace.id, folder))
        beneath.write_all(draft.fd, _limited(workspace, [data], folder, old))
        draft.publish(folder, name, old, key)
        return Written(names.shown(path), len(data), versions.etag(draft.fd, data))


def _file_path(workspace: Workspace, given: str) -> str:
    path = changeable(workspace, given)
    if not path or given.endswith("/"):
        raise InvalidPath(f"{names.quoted(path)} is meant as a folder. Name a file in it.")
    return path


def _present(folder: int, name: str, path: str) -> os.stat_result | None:
    if status := beneath.status_of(folder, name):
        beneath.require_ordinary(path, status)
    return status


def _limited(
    workspace: Workspace, chunks: Iterable[bytes], folder: int, old: os.stat_result | None
) -> Iterator[bytes]:
    size, room = 0, Room()
    for chunk in chunks:
        require_fits(workspace, size := size + len(chunk))
        if size > (old.st_size if old else 0):
            room.spend(folder, len(chunk))
        yield chunk


def require_fits(workspace: Workspace, size: int) -> None:
    if size > workspace.write_limit:
        raise TooLarge(
            f"A file that is written or edited here holds at most {workspace.write_limit} bytes. "
            "An admin can raise the workspace's max_read_bytes, which raises this limit too."
        )
