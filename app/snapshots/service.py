"""Taking, listing, comparing, restoring and deleting snapshots."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec

from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Scope
from app.errors import ApiError, Conflict, NoSpace, NotFound, TooMany
from app.fields import id_cursor, paged
from app.files import beneath, names
from app.models import now
from app.sessions import service as sessions
from app.snapshots import auto, changes, live, retention, taking, trees
from app.snapshots.comparison import Comparison
from app.snapshots.objects import Damaged, Objects
from app.snapshots.region import Region
from app.snapshots.restoring import Restore
from app.snapshots.settings import limits
from app.snapshots.store import (
    NEVER,
    NO_SPACE,
    Skipped,
    Snapshot,
    Store,
    explained,
    folder_of,
    locked,
    read_catalogue,
)
from app.workspaces import folders
from app.workspaces.workspace import Workspace
from sandboxd import paths

_MOST_FAILURES_LISTED = 100


def take(workspace: Workspace, label: str | None = None) -> dict[str, Any]:
    workspace.caller.require(Scope.WRITE)
    with workspace.open_root() as root, explained(), locked(workspace.id) as store:
        if not retention.has_allowance(store.catalogue.snapshots, now()):
            raise _too_many()
        audit.record(workspace.caller, Action.SNAPSHOT_TAKE, workspace.id)
        snapshot = taking.take(store, workspace, root, "manual", label or None)
        return _presented(workspace, store.objects, snapshot)


def list_page(workspace: Workspace, limit: int, cursor: str | None = None) -> dict[str, Any]:
    """Newest first."""
    workspace.caller.require(Scope.READ)
    with explained(), closing(Objects(folder_of(workspace.id))) as objects:
        found = sorted(read_catalogue(workspace.id).snapshots, key=lambda s: s.id, reverse=True)
        if cursor:
            found = [snapshot for snapshot in found if snapshot.id < id_cursor(cursor)]
        page = paged(found, limit)
        return page | {"items": [_presented(workspace, objects, s) for s in page["items"]]}


def describe(workspace: Workspace, snapshot_id: str) -> dict[str, Any]:
    workspace.caller.require(Scope.READ)
    with explained(), closing(Objects(folder_of(workspace.id))) as objects:
        return _presented(workspace, objects, read_catalogue(workspace.id).find(snapshot_id))


def delete(workspace: Workspace, snapshot_id: str) -> None:
    """With the content that no other snapshot holds."""
    workspace.caller.require(Scope.REVIEW)
    with explained(), locked(workspace.id) as store:
        snapshot = store.catalogue.find(snapshot_id)
        audit.record(workspace.caller, Action.SNAPSHOT_DELETE, workspace.id, snapshot=snapshot_id)
        if snapshot is store.catalogue.snapshots[-1]:
            store.catalogue.checked_at = NEVER
        retention.forget(store, [snapshot])
        auto.forget(workspace)
        store.save()
        try:
            # Deleting the damaged ones, one by one, is a way out of that.
            with suppress(Damaged), explained():
                retention.collect(store, thorough=True)
        except NoSpace as error:
            raise NoSpace(
                "The snapshot is deleted, but the disk is too full to clear out its content. "
                "Deleting another, once there is room, does that too."
            ) from error


def list_changes(
    workspace: Workspace,
    snapshot_id: str,
    limit: int,
    cursor: str | None = None,
    path: str | None = None,
) -> dict[str, Any]:
    workspace.caller.require(Scope.READ)
    chosen = _chosen(workspace, [path or ""])
    with workspace.open_root() as root, explained(), locked(workspace.id) as store:
        snapshot = store.catalogue.find(snapshot_id)
        region = Region(chosen, workspace.allow_subpaths, snapshot.subpaths)
        comparison = Comparison(store, workspace, root, region)
        return changes.page(workspace, comparison, root, snapshot.root, limit, cursor)


def restore(
    workspace: Workspace,
    snapshot_id: str,
    given: Sequence[str] | None = None,
    replace_oversized: bool = False,
) -> dict[str, Any]:
    """No due snapshot stands in its way, and nor does `write_no_delete`."""
    workspace.caller.require(Scope.REVIEW)
    workspace.require_writable()
    chosen = _chosen(workspace, given or ())
    _unlock_root(workspace)
    with workspace.open_root() as root, explained(), locked(workspace.id) as store:
        snapshot = store.catalogue.find(snapshot_id)
        region = Region(chosen, workspace.allow_subpaths, snapshot.subpaths)
        find = trees.finder(store.objects, snapshot.root)
        _require_known(snapshot, root, chosen, find)
        detail: dict[str, Any] = {"snapshot": snapshot_id, "paths": len(chosen) or None}
        audit.record(workspace.caller, Action.SNAPSHOT_RESTORE, workspace.id, **detail)
        sessions.end_all(workspace, "a snapshot was restored")
        undo = _snapshot_present(store, workspace, root, region, find)
        work = Restore(Comparison(store, workspace, root, region), root, replace_oversized)
        work.run(snapshot)
        auto.forget(workspace)
    if work.failures:
        raise _incomplete(work.failures, undo)
    return undo | {
        "snapshot_id": snapshot_id,
        "restored": work.restored,
        "removed": work.removed,
        "skipped": _shown(workspace, work.skipped.first),
        "skipped_count": work.skipped.count,
    }


def _chosen(workspace: Workspace, given: Sequence[str]) -> list[str]:
    """Empty where the root is among them."""
    chosen = [names.browsable(workspace, path) for path in given]
    return chosen if all(chosen) else []


def _unlock_root(workspace: Workspace) -> None:
    """A command can close the root itself with `chmod 000`."""
    path = workspace.root_path or folders.managed(workspace.id)
    with suppress(OSError), beneath.closing(paths.open_host(path)) as root:
        if workspace.root_identity in (None, paths.identity(root)):
            live.unlock_open(root)


def _require_known(
    snapshot: Snapshot, root: int, chosen: list[str], find: Callable[[str], trees.Entry | None]
) -> None:
    for path in chosen:
        if not Region([path], snapshot.subpaths).tops:
            raise NotFound(f"{names.quoted(path)} lay outside allow_subpaths in this snapshot.")
        if not find(path):
            with beneath.explained(root, path):
                os.close(paths.open_beneath(root, path, os.O_PATH | os.O_NOFOLLOW))


def _snapshot_present(
    store: Store,
    workspace: Workspace,
    root: int,
    region: Region,
    find: Callable[[str], trees.Entry | None],
) -> dict[str, Any]:
    def is_restored(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return bool(region.narrow(folder, [name]) and (held := find(path)) and not held.is_skipped)

    try:
        with explained():
            undo = taking.take(store, workspace, root, "restore", may_unlock=is_restored)
    except ApiError as error:
        store.objects.discard()
        store.catalogue = read_catalogue(workspace.id)
        return {"undo_snapshot_id": None, "undo_error": error.message}
    return {"undo_snapshot_id": undo.id, "undo_error": None}


def _incomplete(failures: list[tuple[str, OSError | Damaged]], undo: dict[str, Any]) -> ApiError:
    path, first = failures[0]
    listed = [
        {"path": names.shown(path), "cause": getattr(error, "strerror", Damaged.code)}
        for path, error in failures[:_MOST_FAILURES_LISTED]
    ]
    opening = f"All was restored but {len(failures)}, such as {names.quoted(path)}"
    details = undo | {"failed": listed}
    if isinstance(first, Damaged):
        return Conflict(f"{opening}. {first.message}", first.code, details)
    return (NoSpace if first.errno in NO_SPACE else Conflict)(
        f"{opening} ({first.strerror}). "
        "Remove the cause, or let running commands finish, and restore again.",
        "restore_incomplete",
        details,
    )


def _too_many() -> TooMany:
    error = TooMany(
        f"This workspace has had {limits().per_day} snapshots within a day "
        "(PADDOCK_SNAPSHOTS_PER_DAY). Wait, or have a reviewer delete some."
    )
    error.retry_after = 3600
    return error


def _presented(workspace: Workspace, objects: Objects, snapshot: Snapshot) -> dict[str, Any]:
    skipped = []
    # A list takes no lock, so clean-up may be moving this. The count still tells of them.
    with suppress(Damaged, FileNotFoundError):
        if snapshot.skipped:
            listed = objects.read(bytes.fromhex(snapshot.skipped))
            skipped = msgspec.json.decode(listed, type=list[Skipped])
    return {
        "snapshot_id": snapshot.id,
        "created_at": snapshot.created_at,
        "label": snapshot.label,
        "trigger": snapshot.trigger,
        "files": snapshot.files,
        "size": snapshot.size,
        "skipped": _shown(workspace, skipped),
        "skipped_count": snapshot.skipped_count,
    }


def _shown(workspace: Workspace, skipped: list[Skipped]) -> list[dict[str, str]]:
    return [
        {"path": names.shown(path), "reason": item.reason}
        for item in skipped
        if workspace.admits(path := os.fsdecode(item.path)) or names.leads_in(workspace, path)
    ]
