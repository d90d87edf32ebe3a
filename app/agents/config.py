"""The operator's settings for workers."""

from msgspec import Struct, field

from sandboxd.host import Positive


class WorkerSettings(Struct, kw_only=True, frozen=True):
    runs: Positive = field(name="PADDOCK_WORKER_RUNS", default=32)
    runs_per_tenant: Positive = field(name="PADDOCK_WORKER_RUNS_PER_TENANT", default=8)
    timeout: Positive = field(name="PADDOCK_WORKER_TIMEOUT", default=15)
