"""What an archive holds, whatever its format, and how much of it there may be."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import msgspec

from app.errors import Invalid, TooLarge
from sandboxd.host import Positive, from_environment

CHUNK = 2**18
Format = Literal["tar", "tar.gz", "zip"]
Kind = Literal["file", "folder", "symlink", "hardlink", "special"]

DRIVE = re.compile(r"[A-Za-z]:(?:[/\\]|$)")
MAC_METADATA = "__MACOSX"


@dataclass(slots=True)
class Member:
    """`content` can be read only until the next member is asked for."""

    name: str
    kind: Kind
    mode: int
    mtime: float
    size: int = 0
    content: Iterable[bytes] = ()
    target: str = ""  # of a link


class Settings(msgspec.Struct, frozen=True):
    max_bytes: Positive = msgspec.field(name="PADDOCK_ARCHIVE_MAX_BYTES", default=4 * 2**30)
    max_entries: Positive = msgspec.field(name="PADDOCK_ARCHIVE_MAX_ENTRIES", default=200_000)


@cache
def limits() -> Settings:
    return from_environment(Settings)


@dataclass(slots=True)
class Budget:
    """The same in both directions, so that what was exported can be imported."""

    entries: int = 0
    bytes: int = 0
    most: Settings = field(default_factory=limits)

    def spend(self, size: int = 0) -> None:
        self.entries += 1
        self.bytes += size
        if self.entries > self.most.max_entries:
            raise too_many_entries()
        if self.bytes > self.most.max_bytes:
            raise too_many_bytes()


def too_many_entries() -> TooLarge:
    return _too_large(f"{limits().max_entries} entries", "PADDOCK_ARCHIVE_MAX_ENTRIES")


def too_many_bytes() -> TooLarge:
    return _too_large(f"{limits().max_bytes} bytes, unpacked", "PADDOCK_ARCHIVE_MAX_BYTES")


def _too_large(amount: str, setting: str) -> TooLarge:
    return TooLarge(
        f"An archive holds at most {amount} ({setting}). Leave something out, such as "
        "node_modules, or move the folder in parts."
    )


def damaged(cause: object) -> Invalid:
    return Invalid(
        f"The archive is damaged or incomplete ({cause}). Nothing was imported. Send it again.",
        "invalid_archive",
    )
