"""sandboxd's settings. They are the operator's: no message can change one."""

import hashlib
import os
import pwd
from typing import Annotated

from msgspec import Meta, field

from sandboxd.host import ConfigurationError, Host, Positive
from sandboxd.protocol import git


class Config(Host, kw_only=True, frozen=True, dict=True):
    service_user: str = field(name="PADDOCK_SERVICE_USER", default="")
    image: str = field(name="WORKSPACE_SANDBOX_IMAGE", default="")
    toolchain_path: str = field(name="PADDOCK_TOOLCHAIN_PATH", default="")
    toolchain_env: str = field(name="PADDOCK_TOOLCHAIN_ENV", default="")
    cell_processes: Positive = field(name="PADDOCK_CELL_PROCESSES", default=512)
    cell_memory_mb: Positive = field(name="PADDOCK_CELL_MEMORY_MB", default=2048)
    cell_tmp_mb: Positive = field(name="PADDOCK_CELL_TMP_MB", default=1024)
    tenant_processes: Positive = field(name="PADDOCK_TENANT_PROCESSES", default=4096)
    tenant_memory_mb: Positive = field(name="PADDOCK_TENANT_MEMORY_MB", default=8192)
    tenant_commands: Positive = field(name="PADDOCK_TENANT_COMMANDS", default=16)
    tenant_sessions: Positive = field(name="PADDOCK_TENANT_SESSIONS", default=16)
    pool_size: Positive = field(name="PADDOCK_POOL_SIZE", default=128)
    pool_idle_seconds: Positive = field(name="PADDOCK_POOL_IDLE_SECONDS", default=120)
    session_idle_seconds: Positive = field(name="PADDOCK_SESSION_IDLE_SECONDS", default=1800)
    git_seconds: Annotated[Positive, Meta(le=git.MAX_SECONDS)] = field(
        name="PADDOCK_GIT_SECONDS", default=60
    )

    @property
    def installation(self) -> str:
        """Marks this daemon's cgroups and containers, so that it clears no one else's."""
        return hashlib.sha256(os.fsencode(self.socket)).hexdigest()[:12]

    @property
    def side_pool_size(self) -> int:
        """The most blanks that wait, and the most of each kind of the Git panel's cells."""
        return max(self.pool_size // 4, 1)

    def service_uid(self) -> int:
        """The one account that may connect."""
        user = self.service_user or str(os.getuid())
        try:
            return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
        except KeyError:
            raise ConfigurationError(f"PADDOCK_SERVICE_USER: no account is named {user}.") from None
