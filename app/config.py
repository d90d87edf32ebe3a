"""The API's settings. A feature with settings of its own keeps them in its package."""

import os
import socket
from functools import cache, cached_property
from typing import Annotated

from msgspec import Meta, field

from sandboxd.host import Host, Positive, from_environment
from sandboxd.protocol.commands import Isolation


class Settings(Host, kw_only=True, frozen=True, dict=True):
    given_database_url: str = field(name="DATABASE_URL", default="")
    admin_database_url: str = field(name="PADDOCK_ADMIN_DATABASE_URL", default="")
    isolation: Isolation = field(name="WORKSPACE_ISOLATION", default="container")
    threads: Annotated[int, Meta(ge=2)] = field(name="PADDOCK_THREADS", default=192)
    workers: Positive = field(name="PADDOCK_API_WORKERS", default=1)
    requests_per_minute: Positive = field(name="PADDOCK_REQUESTS_PER_MINUTE", default=120_000)
    failed_sign_ins_per_minute: Positive = field(name="PADDOCK_FAILED_SIGN_INS", default=30)
    rate_limit_url: str = field(name="PADDOCK_RATE_LIMIT_URL", default="memory://")
    host_name: str = field(name="PADDOCK_HOST_NAME", default_factory=socket.gethostname)
    audit_days: Positive = field(name="PADDOCK_AUDIT_DAYS", default=365)

    @cached_property
    def secret_folders(self) -> list[str]:
        """With a SQLite database, which only this side knows of."""
        file = self.database_url.partition("sqlite:///")[2]
        own = [os.path.realpath(file)] if file else []
        return [*super().secret_folders, *own]

    @property
    def database_url(self) -> str:
        return self.given_database_url or f"sqlite:///{self.state_dir}/paddock.db"


@cache
def settings() -> Settings:
    return from_environment(Settings)
