import logging
import os
from contextlib import suppress

from app.errors import ApiError
from app.models import now
from app.snapshots import retention
from app.snapshots.store import explained, folder_of, locked, read_catalogue

log = logging.getLogger(__name__)


def clean_stores() -> None:
    with suppress(FileNotFoundError):
        for workspace_id in os.listdir(folder_of("")):
            try:
                with explained():
                    _clean(workspace_id)
            except ApiError as error:
                log.warning("snapshots of %s: %s", workspace_id, error.message)


def _clean(workspace_id: str) -> None:
    catalogue = read_catalogue(workspace_id)
    if catalogue.has_garbage or retention.expired(catalogue.snapshots, now()):
        with locked(workspace_id) as store:
            retention.forget(store, retention.expired(store.catalogue.snapshots, now()))
            if store.catalogue.has_garbage:
                retention.collect(store, thorough=False)


CHORES = [(3600, clean_stores)]
