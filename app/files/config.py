"""The file layer's settings."""

from functools import cache
from typing import Annotated

from msgspec import Meta, Struct, field

from sandboxd.host import Positive, from_environment


class FileSettings(Struct, frozen=True):
    scan_entries: Positive = field(name="PADDOCK_SCAN_ENTRIES", default=500_000)
    scan_seconds: Annotated[float, Meta(gt=0)] = field(name="PADDOCK_SCAN_SECONDS", default=10)


@cache
def file_settings() -> FileSettings:
    return from_environment(FileSettings)
