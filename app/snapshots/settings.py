from functools import cache

from msgspec import Struct, field

from sandboxd.host import Positive, from_environment

# A snapshot or restore of this many bytes works on a disk that others have filled.
BELOW_THE_FLOOR = 4 * 2**20


class Limits(Struct, kw_only=True, frozen=True):
    interval: Positive = field(name="PADDOCK_SNAPSHOT_INTERVAL", default=300)
    keep_days: Positive = field(name="PADDOCK_SNAPSHOT_DAYS", default=14)
    per_day: Positive = field(name="PADDOCK_SNAPSHOTS_PER_DAY", default=1000)
    store_bytes: Positive = field(name="PADDOCK_SNAPSHOT_STORE_BYTES", default=10 * 2**30)
    file_bytes: Positive = field(name="PADDOCK_SNAPSHOT_FILE_BYTES", default=256 * 2**20)
    entries: Positive = field(name="PADDOCK_SNAPSHOT_ENTRIES", default=1_000_000)
    seconds: Positive = field(name="PADDOCK_SNAPSHOT_SECONDS", default=600)


@cache
def limits() -> Limits:
    return from_environment(Limits)
