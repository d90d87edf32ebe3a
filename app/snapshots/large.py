"""Files that are too large for a snapshot."""

import re

from app.snapshots.settings import limits

_PACK_PART = re.compile(r"(.*/objects/pack/[^/]+)\.[a-z]+", re.DOTALL)
_DATABASE_PART = re.compile(r"(.+)-(?:wal|shm|journal)", re.DOTALL)
_PACKS_PER_STORE = 4


def is_too_large(path: str, size: int) -> bool:
    """One of git's packs may be a repository's whole history, so it gets more room."""
    most = limits()
    if size <= most.file_bytes:
        return False
    return size > most.store_bytes // _PACKS_PER_STORE or not _PACK_PART.fullmatch(path)


def needed_by(path: str, is_new: bool) -> str | None:
    """The pack or SQLite database that would be ruined if only this file were put back."""
    if found := _DATABASE_PART.fullmatch(path):
        return found[1]
    # A pack never changes, so an index that the snapshot holds is still right for it.
    found = _PACK_PART.fullmatch(path) if is_new else None
    return f"{found[1]}.pack" if found else None
