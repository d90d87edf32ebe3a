"""Snapshots that nobody asked for. None is taken where `auto_snapshot` is off."""

import time
from contextlib import suppress

from app.errors import ApiError
from app.models import now
from app.snapshots import retention, taking
from app.snapshots.settings import limits
from app.snapshots.store import (
    NEVER,
    Catalogue,
    Trigger,
    catalogue_version,
    explained,
    locked,
    read_catalogue,
)
from app.workspaces.workspace import Workspace

_MOST_REMEMBERED = 50_000
# By workspace: until when none is due, and the `_basis` on which that was found.
_not_due: dict[str, tuple[float, object]] = {}
# A failure that took long is given again for a while, not worked out anew for each command.
_failed: dict[str, tuple[float, ApiError]] = {}
_SLOW_SECONDS, _LONGEST_PAUSE = 2, 60


class SnapshotFailed(ApiError):
    code = "snapshot_failed"

    def __init__(self, cause: ApiError) -> None:
        super().__init__(
            f"Nothing was done, because the snapshot that must come first failed. {cause.message} "
            "To remove files without one, and so with no undo, a reviewer can restore a snapshot "
            "(with `paths`, it removes only those newer files), or an admin can turn off the "
            "workspace's auto_snapshot, after which deleting works.",
            details={"cause": cause.code},
        )
        self.status = cause.status


def before_start(workspace: Workspace) -> None:
    """Before a session or an agent run."""
    if workspace.snapshots_automatically:
        _take(workspace, "start")


def when_due(workspace: Workspace) -> None:
    """Before a command or a change, and while a session runs."""
    if workspace.snapshots_automatically:
        until, basis = _not_due.get(workspace.id, (0, None))
        if time.time() >= until or basis != _basis(workspace):
            _take(workspace, "periodic")


def make_due(workspace: Workspace) -> None:
    """After an import: the last snapshot is recent, but holds nothing of the project."""
    if workspace.snapshots_automatically:
        with suppress(ApiError), explained(), locked(workspace.id) as store:
            store.catalogue.checked_at = NEVER
            store.save(sync=store.is_made)
        forget(workspace)


def forget(workspace: Workspace) -> None:
    _not_due.pop(workspace.id, None)
    _failed.pop(workspace.id, None)


def _basis(workspace: Workspace) -> object:
    """Another process can make one due: by an import, or by deleting the newest."""
    return workspace.allow_subpaths, catalogue_version(workspace.id)


def _take(workspace: Workspace, trigger: Trigger) -> None:
    started, basis = time.monotonic(), _basis(workspace)
    if failure := _failed.get(workspace.id):
        if started < failure[0]:
            raise SnapshotFailed(failure[1])
        _failed.pop(workspace.id, None)
    with workspace.open_root() as root:
        try:
            with explained():
                until = _next_due(workspace, read_catalogue(workspace.id))
                if trigger == "start" or time.time() >= until:
                    until = _take_locked(workspace, root, trigger)
        except ApiError as cause:
            took = time.monotonic() - started
            if took > _SLOW_SECONDS and cause.code != "snapshot_busy":
                bare = ApiError(cause.message, cause.code)  # The traceback holds the whole scan.
                bare.status = cause.status
                _failed[workspace.id] = (time.monotonic() + min(2 * took, _LONGEST_PAUSE), bare)
            raise SnapshotFailed(cause) from cause
    if len(_not_due) >= _MOST_REMEMBERED:
        _not_due.clear()
    _not_due[workspace.id] = (until, basis)


def _take_locked(workspace: Workspace, root: int, trigger: Trigger) -> float:
    with locked(workspace.id) as store:
        catalogue = store.catalogue
        # Past the day's allowance, starts get the periodic ones only: the list must stay bounded.
        if trigger == "start" and not retention.has_allowance(catalogue.snapshots, now()):
            trigger = "periodic"
        # Another thread or host may have taken it while this one waited.
        if trigger == "start" or time.time() >= _next_due(workspace, catalogue):
            taking.take(store, workspace, root, trigger)
        return _next_due(workspace, catalogue)


def _next_due(workspace: Workspace, catalogue: Catalogue) -> float:
    if (
        not catalogue.snapshots
        or list(catalogue.snapshots[-1].subpaths) != workspace.allow_subpaths
    ):
        return 0
    checked, interval = catalogue.checked_at.timestamp(), limits().interval
    # A time well in the future came from a wrong clock, and must not stop snapshots.
    return checked + interval if checked < time.time() + interval else 0
