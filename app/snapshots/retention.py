"""Which snapshots go, and when.

The service cannot tell a good state from a wrecked one. But the last good one precedes the flood
that follows it, so whatever precedes a snapshot that a caller can cause is safe for a day. Age
counts from when a snapshot was superseded: until then it was the workspace's latest state.
"""

from datetime import datetime, timedelta
from itertools import pairwise

from app.snapshots import trees
from app.snapshots.scan import store_full
from app.snapshots.settings import limits
from app.snapshots.store import Snapshot, Store

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# Making room reads every tree, so it leaves enough for several more snapshots.
_REFILL = 0.8
_TOLERATED_GARBAGE = 0.2


def expendable(snapshots: list[Snapshot], now: datetime) -> list[Snapshot]:
    """Those that may make room for a new one, in the order in which they go."""
    return [
        snapshot
        for snapshot, successor in pairwise(snapshots)
        if now - successor.created_at > DAY
        or (
            now - successor.created_at > HOUR
            and snapshot.trigger == successor.trigger == "periodic"
            and snapshot.created_at.timestamp() // 3600 == successor.created_at.timestamp() // 3600
        )
    ]


def has_allowance(snapshots: list[Snapshot], now: datetime) -> bool:
    """Whether a caller may cause another one."""
    return sum(now - snapshot.created_at < DAY for snapshot in snapshots) < limits().per_day


def expired(snapshots: list[Snapshot], now: datetime) -> list[Snapshot]:
    """Those past their time, or past the length of the list."""
    oldest = now - limits().keep_days * DAY
    aged = sum(successor.created_at < oldest for successor in snapshots[1:])
    surplus = max(aged, len(snapshots) - 2 * limits().per_day)
    return expendable(snapshots, now)[:surplus] if surplus else []


def forget(store: Store, gone: list[Snapshot]) -> None:
    if ids := {snapshot.id for snapshot in gone}:
        store.catalogue.snapshots = [s for s in store.catalogue.snapshots if s.id not in ids]
        store.catalogue.has_garbage = True


def make_room(store: Store, now: datetime) -> None:
    """Fit the list, whose newest is not saved yet, into the limit. If it cannot fit, none goes."""
    snapshots, sizes = store.catalogue.snapshots, store.objects.sizes()
    going = expendable(snapshots, now)
    ids = {snapshot.id for snapshot in going}
    staying = [snapshot for snapshot in snapshots if snapshot.id not in ids]
    # The wreck that a restore saved is not counted, or it would stop the work that follows.
    live = _objects_of(store, [s for s in staying if s.trigger != "restore"], set())
    size = sum(sizes.get(name, 0) for name in live)
    if size > limits().store_bytes:
        raise store_full()
    while going:
        more = _objects_of(store, going[-1:], live)
        size += sum(sizes.get(name, 0) for name in more)
        if size > limits().store_bytes * _REFILL:
            break
        live |= more
        going.pop()
    forget(store, going)
    live |= _objects_of(store, staying, live)
    _sweep(store, live, 0)


def collect(store: Store, thorough: bool) -> None:
    """Save the list, and delete the content that no snapshot in it holds."""
    live = _objects_of(store, store.catalogue.snapshots, set())
    _sweep(store, live, 0 if thorough else _TOLERATED_GARBAGE)


def _sweep(store: Store, live: set[bytes], tolerated: float) -> None:
    store.save()  # First: the saved list must never name what is gone.
    store.objects.sweep(live, tolerated)
    store.catalogue.has_garbage = False
    store.save()


def _objects_of(store: Store, snapshots: list[Snapshot], known: set[bytes]) -> set[bytes]:
    """Those that are not among `known`."""
    found: set[bytes] = set()
    for snapshot in snapshots:
        trees.reach(store.objects, snapshot.root, known, found)
        if snapshot.skipped:
            found.add(bytes.fromhex(snapshot.skipped))
    return found
