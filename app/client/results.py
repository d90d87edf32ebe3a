"""What the API answers. Fields that a newer server adds are ignored."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from app.client.errors import PaddockError

Item = TypeVar("Item")
MountMode = Literal["rw", "ro", "write_no_delete"]
DlpMode = Literal["off", "label", "deny"]
Status = Literal["running", "exited", "timeout", "cancelled", "out_of_memory"]
Sensitivity = list[dict[str, Any]] | None


class Page(Struct, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
    truncated: bool = False
    notice: str | None = None


class WorkspaceInfo(Struct):
    workspace_id: str
    label: str
    kind: Literal["managed", "attached"]
    execution_enabled: bool
    isolation: Literal["native", "container"]
    mount_mode: MountMode
    dlp_mode: DlpMode
    allow_subpaths: list[str]
    allowed_hosts: list[str]
    max_read_bytes: int
    auto_snapshot: bool


class File(Struct):
    path: str
    content: str
    etag: str = ""
    lossy: bool = False
    sensitivity: Sensitivity = None


class Entry(Struct):
    path: str
    type: Literal["file", "directory", "symlink", "special"]
    size: int
    modified_at: str | None = None
    target: str | None = None


class Match(Struct):
    path: str
    line: int
    text: str


class Skipped(Struct):
    path: str
    reason: str


class Imported(Struct):
    entries: int
    bytes: int
    skipped: list[Skipped]
    skipped_count: int


class Result(Struct):
    """A command's state. While it runs, only `status` says anything."""

    status: Status
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    stdout_truncated: bool = False
    stderr_truncated: bool = False
    duration_ms: float = 0
    sensitivity: Sensitivity = None

    def check(self) -> "Result":
        """Itself, if the command succeeded."""
        if self.status != "exited" or self.exit_code != 0:
            raise CommandFailed(self)
        return self


class CommandFailed(PaddockError):
    def __init__(self, result: Result) -> None:
        how = f"exit code {result.exit_code}" if result.status == "exited" else result.status
        last_words = (result.stderr or result.stdout)[-2000:]
        super().__init__(f"The command ended with {how}.\n{last_words}".rstrip(), "command_failed")
        self.result = result


class SessionInfo(Struct):
    session_id: str
    status: Literal["running", "ended", "lost"]
    created_at: datetime
    end_reason: str | None = None


class Output(Struct):
    stream: Literal["stdout", "stderr"]
    text: str


class Gap(Struct):
    """So many bytes of output were no longer kept when they were asked for."""

    bytes: int


class Exit(Struct):
    status: Status
    exit_code: int | None


class Snapshot(Struct):
    snapshot_id: str
    created_at: datetime
    label: str | None = None
    skipped_count: int = 0


class Change(Struct):
    path: str
    status: Literal["added", "modified", "deleted"]
    diff: str | None = None
    diff_omitted: str | None = None


class Restored(Struct):
    restored: int
    removed: int
    skipped_count: int
    undo_snapshot_id: str | None = None
    undo_error: str | None = None
