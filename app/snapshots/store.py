"""One workspace's store: its list of snapshots, and the lock that every host honours."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct

from app.errors import Conflict, NoSpace, NotFound
from app.snapshots.durable import replacing, sync_folder
from app.snapshots.objects import Damaged, Objects
from app.snapshots.trees import Reason
from app.workspaces import folders

Trigger = Literal["manual", "start", "periodic", "restore"]
NEVER = datetime.fromtimestamp(0, UTC)
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_LIST = "snapshots.json"
_MOST_LISTED = 100
_LOCK_SECONDS = 120
_GIT_FILES = {
    # No ref names the trees, so git must be told never to prune.
    "config": "[core]\nrepositoryformatversion = 1\nbare = true\n"
    "[extensions]\nobjectformat = sha256\npreciousobjects = true\n",
    "HEAD": "ref: refs/heads/none\n",
}


class Skipped(Struct):
    path: bytes
    reason: Reason


class Listing:
    """The first of the entries that were skipped, and how many there are."""

    def __init__(self) -> None:
        self.first: list[Skipped] = []
        self.count = 0

    def add(self, path: str, reason: Reason) -> None:
        self.count += 1
        if len(self.first) < _MOST_LISTED:
            self.first.append(Skipped(os.fsencode(path), reason))


class Snapshot(Struct, omit_defaults=True, gc=False):
    id: str
    created_at: datetime
    trigger: Trigger
    tree: str
    mode: int  # the root's
    files: int
    size: int
    label: str | None = None
    subpaths: tuple[str, ...] = ()
    skipped_count: int = 0
    skipped: str | None = None  # a blob that lists the first of them

    @property
    def root(self) -> bytes:
        return bytes.fromhex(self.tree)


class Catalogue(Struct):
    format: Literal[1] = 1
    snapshots: list[Snapshot] = []  # oldest first
    # When the workspace was last seen to equal the newest.
    checked_at: datetime = NEVER
    has_garbage: bool = False

    def find(self, snapshot_id: str) -> Snapshot:
        for snapshot in self.snapshots:
            if snapshot.id == snapshot_id:
                return snapshot
        raise NotFound("No such snapshot. GET …/snapshots lists those kept.", "snapshot_not_found")


def folder_of(workspace_id: str) -> str:
    return folders.beside(workspace_id, "snapshots")


def catalogue_version(workspace_id: str) -> tuple[int, int, int] | None:
    """Differs once any process has saved the list."""
    try:
        status = os.stat(f"{folder_of(workspace_id)}/{_LIST}")
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_catalogue(workspace_id: str) -> Catalogue:
    """Needs no lock: the file is only ever replaced."""
    folder = folder_of(workspace_id)
    try:
        with open(f"{folder}/{_LIST}", "rb") as file:
            return msgspec.json.decode(file.read(), type=Catalogue)
    except (FileNotFoundError, msgspec.DecodeError) as error:
        # To start afresh here would let clean-up delete every object.
        if os.path.exists(f"{folder}/HEAD"):
            if isinstance(error, FileNotFoundError) and os.path.exists(f"{folder}/{_LIST}"):
                return read_catalogue(workspace_id)  # Its first snapshot came just now.
            raise Damaged from error
        return Catalogue()


@contextmanager
def explained() -> Iterator[None]:
    """What the kernel says, as an error for the caller. It names no host path."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE:
            raise NoSpace("The disk that holds snapshots is full. Free some space.") from error
        message = f"The workspace or its snapshot store could not be used: {error.strerror}."
        raise Conflict(f"{message} Tell the operator.", "snapshot_failed") from error


class Store:
    """`locked` makes one."""

    def __init__(self, workspace_id: str) -> None:
        self.folder = folder_of(workspace_id)
        self.catalogue = read_catalogue(workspace_id)
        self.objects = Objects(self.folder)

    @property
    def is_made(self) -> bool:
        return os.path.exists(f"{self.folder}/HEAD")

    def save(self, sync: bool = True) -> None:
        self.objects.keep()
        is_new = sync and not self.is_made
        if is_new:
            os.makedirs(f"{self.folder}/refs", exist_ok=True)
            os.makedirs(self.objects.folder, exist_ok=True)
            for made in ("objects", ".", "..", "../.."):
                sync_folder(f"{self.folder}/{made}")
        with replacing(f"{self.folder}/{_LIST}", sync) as file:
            file.write(msgspec.json.encode(self.catalogue))
        for name, text in _GIT_FILES.items() if is_new else ():
            with replacing(f"{self.folder}/{name}") as file:
                file.write(text.encode())


@contextmanager
def locked(workspace_id: str) -> Iterator[Store]:
    """The kernel frees the lock of a process that dies, on NFS too."""
    folder = folder_of(workspace_id)
    os.makedirs(folder, 0o700, exist_ok=True)
    with open(f"{folder}/lock", "ab", buffering=0) as lock:
        started = time.monotonic()
        while not _try_lock(lock.fileno()):
            if (waited := time.monotonic() - started) >= _LOCK_SECONDS:
                message = "Another snapshot or restore of this workspace is running. Try again."
                raise Conflict(message, "snapshot_busy")
            time.sleep(min(0.001 + waited / 10, 0.1))
        store = Store(workspace_id)
        with closing(store.objects):
            yield store


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
