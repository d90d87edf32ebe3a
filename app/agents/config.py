"""The operator's settings for workers and runs."""

from typing import Annotated

from msgspec import Meta, Struct, field

from sandboxd.host import Positive


class WorkerSettings(Struct, kw_only=True, frozen=True):
    runs: Positive = field(name="PADDOCK_WORKER_RUNS", default=32)
    runs_per_tenant: Positive = field(name="PADDOCK_WORKER_RUNS_PER_TENANT", default=8)
    timeout: Positive = field(name="PADDOCK_WORKER_TIMEOUT", default=15)


class RetentionSettings(Struct, frozen=True):
    # Unset, runs are kept for good.
    days: Annotated[int, Meta(ge=1, le=36_500)] | None = field(
        name="PADDOCK_RUN_DAYS", default=None
    )
