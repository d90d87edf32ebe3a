"""Writing the store's own files so that a crash leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from app.files.beneath import closing


@contextmanager
def replacing(path: str, sync: bool = True) -> Iterator[BinaryIO]:
    """The caller holds the store's lock, so one draft name serves, and none pile up."""
    folder = os.path.dirname(path)
    with open(f"{folder}/draft", "wb") as file:
        yield file
        if sync:
            file.flush()
            os.fsync(file.fileno())
    os.replace(file.name, path)
    if sync:
        sync_folder(folder)


def sync_folder(path: str) -> None:
    with closing(os.open(path, os.O_DIRECTORY)) as fd:
        os.fsync(fd)
