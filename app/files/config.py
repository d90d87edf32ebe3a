"""The file layer's settings."""

from functools import cache
from typing import Annotated

from msgspec import Meta, Struct, field

from app.config import Positive
from sandboxd.host import from_environment


class FileSettings(Struct, frozen=True):
    scan_entries: Positive = field(name="PADDOCK_SCAN_ENTRIES", default=500_000)
    scan_seconds: Annotated[float, Meta(gt=0)] = field(name="PADDOCK_SCAN_SECONDS", default=10)
    min_free_mb: int = field(name="PADDOCK_MIN_FREE_MB", default=512)  # sandboxd reads it too


@cache
def file_settings() -> FileSettings:
    return from_environment(FileSettings)
