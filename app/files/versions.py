"""Telling one version of a file from another."""

import hashlib
import os
from dataclasses import dataclass

from werkzeug.http import parse_etags

from app.errors import PreconditionFailed
from app.files import beneath
from app.files.names import quoted

# Up to here a file is known by its content, which no coarse clock can fool. A larger one is known
# by its inode and times, so that reading a part of it does not cost the whole.
_HASHED_BYTES = 2**20


def etag(fd: int, content: bytes | None = None) -> str:
    """With its quotes. Pass the whole `content` where it is at hand."""
    if content is None or len(content) > _HASHED_BYTES:
        status = os.fstat(fd)
        if status.st_size > _HASHED_BYTES:
            marks = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            content = repr(marks).encode()
        else:
            content = beneath.read(fd, status.st_size)
    return f'"{hashlib.sha256(content).hexdigest()[:32]}"'


@dataclass(frozen=True)
class Condition:
    """The headers If-Match and If-None-Match, as they were sent."""

    if_match: str | None = None
    if_none_match: str | None = None

    def check(self, folder: int, name: str, path: str, exists: bool) -> None:
        if self.if_match is None and self.if_none_match is None:
            return
        if not exists:
            if self.if_match is not None:
                raise PreconditionFailed(f"{quoted(path)} does not exist, so If-Match fails.")
            return
        with beneath.closing(beneath.open_file(folder, name)[0]) as fd:
            present = etag(fd).strip('"')
        if self.if_match is not None and not parse_etags(self.if_match).contains(present):
            raise PreconditionFailed(
                f"{quoted(path)} has changed since that ETag. Read it again, then retry."
            )
        if parse_etags(self.if_none_match).contains_weak(present):
            raise PreconditionFailed(f"{quoted(path)} exists, so If-None-Match fails.")


ALWAYS = Condition()
