"""A workspace that a caller has been found to reach. Services take this, never an id."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from app.auth.caller import Caller, Scope
from app.errors import Conflict, Forbidden
from app.workspaces import folders
from sandboxd import paths
from sandboxd.protocol.commands import Folder, Isolation, MountMode, Policy

DEFAULT_BYTE_LIMIT = 1_000_000
DlpMode = Literal["off", "label", "deny"]


@dataclass(slots=True)
class Workspace:
    """Only `registry` makes one."""

    caller: Caller
    id: str
    name: str
    root_path: str | None
    root_identity: str | None
    mount_mode: MountMode
    allow_subpaths: list[str]
    read_only_folders: list[str]
    container_target: str
    dlp_mode: DlpMode
    max_read_bytes: int
    isolation: Isolation
    allow_execute: bool
    allowed_hosts: list[str]
    auto_snapshot: bool | None
    created_at: datetime

    @property
    def kind(self) -> str:
        return "attached" if self.root_path else "managed"

    @property
    def write_limit(self) -> int:
        return max(self.max_read_bytes, DEFAULT_BYTE_LIMIT)

    @property
    def snapshots_automatically(self) -> bool:
        if self.auto_snapshot is None:
            return self.allow_execute and self.mount_mode != "ro"
        return self.auto_snapshot

    def admits(self, path: str) -> bool:
        """Whether `allow_subpaths` lets a plain relative path be seen."""
        return not self.allow_subpaths or any(paths.within(path, p) for p in self.allow_subpaths)

    def require_writable(self) -> None:
        if self.mount_mode == "ro":
            raise Forbidden("This workspace is read-only (mount_mode ro).", "mount_mode_forbids")

    def require_execution(self) -> None:
        self.caller.require(Scope.EXECUTE)
        if not self.allow_execute:
            message = "This workspace does not run commands. An admin can set its allow_execute."
            raise Forbidden(message, "execution_not_enabled")

    @contextmanager
    def open_root(self) -> Iterator[int]:
        """A descriptor of the very folder that was registered. Resolve every path beneath it."""
        lost = "The workspace's folder is gone, closed, replaced or now a link. Attach it again."
        try:
            root = paths.open_host(self.root_path or folders.managed(self.id), os.O_DIRECTORY)
        except OSError as error:
            raise Conflict(lost, "folder_unavailable") from error
        try:
            if self.root_identity and paths.identity(root) != self.root_identity:
                raise Conflict(lost, "folder_unavailable")
            if self.mount_mode != "ro":
                for subpath in self.allow_subpaths:
                    with suppress(OSError):  # A link or a file in its place: then it is not shown.
                        os.close(folders.make_beneath(root, subpath))
            yield root
        finally:
            os.close(root)

    @property
    def policy(self) -> Policy:
        """What sandboxd is told."""
        return Policy(
            self.caller.tenant_id,
            self.id,
            self.isolation,
            self.mount_mode,
            Folder(self.root_path, self.root_identity or "") if self.root_path else None,
            tuple(self.allow_subpaths),
            tuple(self.read_only_folders),
            tuple(self.allowed_hosts),
            self.container_target,
        )
