"""Content on its way out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import TooLarge
from app.files import beneath, names, versions
from app.workspaces.workspace import Workspace

Sensitivity = dlp.Sensitivity | None

# DLP reads the whole file for any part of it, and a sparse file can claim terabytes.
LARGEST_SCREENED = 4 * 2**30
NOT_UTF8 = (
    "The file is not UTF-8 text: it is binary, or in an encoding such as Latin-1 or UTF-16, "
    "which `iconv` converts."
)


@dataclass(slots=True)
class Content:
    path: str  # as callers see it
    data: bytes
    size: int  # of the whole file
    etag: str
    sensitivity: Sensitivity

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


@contextmanager
def opened(workspace: Workspace, given: str) -> Iterator[tuple[str, int, int]]:
    """A file's plain path, a descriptor and its size. DLP has not seen it yet."""
    workspace.caller.require(Scope.READ)
    path = names.checked(workspace, given)
    with workspace.open_root() as root, beneath.explained(root, path):
        fd, status = beneath.open_file(root, path)
    with beneath.closing(fd):
        yield path, fd, status.st_size


def read(workspace: Workspace, given: str, offset: int = 0, length: int | None = None) -> Content:
    with opened(workspace, given) as (path, fd, size):
        count = max(size - offset, 0) if length is None else max(min(size - offset, length), 0)
        require_readable(workspace, path, count, "Read it in parts, with `offset` and `length`")
        data = beneath.read(fd, count, offset)
        etag = versions.etag(fd, data if count == size else None)
        return Content(names.shown(path), data, size, etag, screened(workspace, fd, size, data))


def screened(workspace: Workspace, fd: int, size: int, data: bytes | None = None) -> Sensitivity:
    """DLP's word on a whole file. `data` is what has been read of it."""
    if data is not None and len(data) == size:
        return dlp.screen(workspace, data)
    if size > LARGEST_SCREENED and workspace.dlp_mode != "off":
        raise TooLarge(f"With DLP on, no part of a file over {LARGEST_SCREENED} bytes is read.")
    return dlp.screen_file(workspace, fd)


def require_readable(workspace: Workspace, path: str, count: int, way_out: str) -> None:
    if count > workspace.max_read_bytes:
        raise TooLarge(
            f"{names.quoted(path)}: {count} bytes is over this workspace's max_read_bytes "
            f"({workspace.max_read_bytes}). {way_out}, or have an admin raise the limit."
        )


def as_text(data: bytes, sensitivity: Sensitivity) -> dict[str, Any]:
    """The fields of an answer that carries a file's text."""
    text = data.decode(errors="replace")
    return {
        "content": text,
        "lossy": "\ufffd" in text and not is_utf8(data),
        **dlp.labels(sensitivity),
    }


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
