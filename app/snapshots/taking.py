"""Taking a snapshot, under the store's lock."""

import logging
from collections.abc import Callable

import msgspec

from app.models import new_id, now
from app.snapshots import known, retention
from app.snapshots.objects import BLOB, EMPTY_TREE
from app.snapshots.region import Region
from app.snapshots.scan import Scan, store_full
from app.snapshots.settings import limits
from app.snapshots.store import NO_SPACE, Snapshot, Store, Trigger
from app.workspaces.workspace import Workspace

log = logging.getLogger(__name__)

# Writing down what was seen of this many folders costs as much as reading one small file again.
_FOLDERS_PER_READ = 50


def take(
    store: Store,
    workspace: Workspace,
    root: int,
    trigger: Trigger,
    label: str | None = None,
    may_unlock: Callable[[str], bool] = lambda path: False,
) -> Snapshot:
    """Durable once this returns. A periodic one that would equal the newest is that one."""
    subpaths, catalogue = tuple(workspace.allow_subpaths), store.catalogue
    scan = Scan(store.objects, root, Region(subpaths), known.load(store, subpaths), may_unlock)
    top = scan.run()
    snapshot = Snapshot(
        new_id(),
        now(),
        trigger,
        top.content.hex(),
        top.mode,
        sum(folder.files for folder in scan.folders.values()),
        sum(folder.size for folder in scan.folders.values()),
        label,
        subpaths,
        scan.skipped.count,
    )
    is_first = not catalogue.snapshots
    is_held = trigger == "periodic" and not is_first and _same(catalogue.snapshots[-1], snapshot)
    if is_held:
        snapshot = catalogue.snapshots[-1]
    else:
        if listed := scan.skipped.first:
            snapshot.skipped = store.objects.add(BLOB, msgspec.json.encode(listed)).hex()
        catalogue.snapshots.append(snapshot)
    catalogue.checked_at = now()
    if is_first and trigger == "periodic" and top.content == EMPTY_TREE and not store.is_made:
        # There is no content to lose, and a new workspace's first command need not await the disk.
        store.save(sync=False)
        return snapshot
    try:
        _fit_and_save(store, trigger)
    except OSError as error:
        # Only the time of this look went unsaved, and the change that waits may free some space.
        if is_held and error.errno in NO_SPACE:
            return snapshot
        raise
    try:
        if scan.reads * _FOLDERS_PER_READ > len(scan.folders):
            known.save(store, subpaths, scan.folders)
        store.objects.merge()
    except OSError as error:
        log.warning("could not tidy the snapshots of %s: %s", workspace.id, error.strerror)
    return snapshot


def _same(one: Snapshot, other: Snapshot) -> bool:
    return (one.tree, one.mode, one.subpaths) == (other.tree, other.mode, other.subpaths)


def _fit_and_save(store: Store, trigger: Trigger) -> None:
    store.objects.flush()
    fullness = store.objects.size() / limits().store_bytes
    if trigger == "restore":
        # This one may push out none, least of all the one being restored. It has a reserve.
        if fullness > 2:
            raise store_full()
    elif fullness > 1:
        retention.make_room(store, now())
        return
    else:
        retention.forget(store, retention.expired(store.catalogue.snapshots, now()))
    store.save()
