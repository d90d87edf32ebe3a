"""A place in a tree, as a page's `next_cursor`."""

import base64
import os
from contextlib import suppress

from app.fields import bad_cursor


def at(path: str) -> str:
    return base64.urlsafe_b64encode(b">" + os.fsencode(path)).decode().rstrip("=")


def path_in(cursor: str | None) -> str:
    if not cursor:
        return ""
    with suppress(ValueError):
        path = os.fsdecode(base64.urlsafe_b64decode(f"{cursor}==")[1:])
        if at(path) == cursor:
            return path
    raise bad_cursor()
