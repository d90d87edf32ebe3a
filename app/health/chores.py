"""Room for SQLite on a disk that commands may fill.

A deletion is audited before it happens, so a database that cannot grow would bar the way out.
"""

import shutil
from pathlib import Path

from sqlalchemy import text

from app import db

_ROOM = 8 * 2**20


def keep_room() -> None:
    """Writing and dropping a table leaves free pages, and a log that is long enough to reuse."""
    engine = db.engine()
    if engine.name != "sqlite":
        return
    sizes = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    free = db.read(None, text(sizes))[0][0]
    log = Path(f"{engine.url.database}-wal")
    short = free < _ROOM // 2 or (log.exists() and log.stat().st_size < _ROOM)
    if short and shutil.disk_usage(log.parent).free > 3 * _ROOM:
        with db.transaction(None) as connection:
            # Otherwise the dropped pages are never written, and the disk gives them no blocks.
            connection.exec_driver_sql("PRAGMA secure_delete=ON")
            connection.exec_driver_sql(f"CREATE TABLE room AS SELECT zeroblob({_ROOM})")
            connection.exec_driver_sql("DROP TABLE room")


CHORES = [(2, keep_room)]
