"""The Git panel's requests: intents, never a command line."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from sandboxd.protocol.commands import Policy
from sandboxd.protocol.frames import Message

MAX_SECONDS = 120
MAX_DIFF_BYTES = 24 * 2**20
MAX_PATHS = 10_000
MAX_PATH_BYTES = 4096
MAX_MESSAGE_CHARACTERS = 100_000
MAX_COMMITS = 100

# Neither can be read as an option, a range, a path in a tree or a search of messages.
REVISION = r"\A(?!-)(?!.*\.\.)[^\x00-\x20\x7f:{}]{1,255}\Z"
BRANCH = r"\A(?![-@]\Z|-)(?!.*(\.\.|@\{))[^\x00-\x20\x7f:~^?*\[\\]{1,255}\Z"
PERSON = r"\A[^\x00-\x1f<>]{1,255}\Z"

Revision = Annotated[str, Meta(pattern=REVISION)]
Person = Annotated[str, Meta(pattern=PERSON)]
# Literal, and relative to the root. The empty path is the whole workspace.
Path = Annotated[bytes, Meta(max_length=MAX_PATH_BYTES)]
Paths = Annotated[list[Path], Meta(min_length=1, max_length=MAX_PATHS)]
Change = Literal["added", "modified", "deleted", "renamed", "type_changed", "untracked"]
Operation = Literal["merge", "rebase", "cherry_pick", "revert"]


class Intent(Struct, tag=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ReadStatus(Intent):
    """Answered by Status."""


class ReadLog(Intent):
    """Answered by Log."""

    start: Revision | None = None
    path: Path = b""
    skip: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_COMMITS)] = MAX_COMMITS


class ReadDiff(Intent):
    """Answered by Diff. `whole` shows each changed file entire, so that DLP can judge it."""

    base: Revision | None = None
    staged: bool = False
    commit: Revision | None = None
    path: Path = b""
    patch: bool = False
    whole: bool = False
    max_bytes: Annotated[int, Meta(ge=0, le=MAX_DIFF_BYTES)] = MAX_DIFF_BYTES


class Init(Intent):
    """Answered by Status, like every change."""


class Stage(Intent):
    paths: Paths


class Unstage(Intent):
    paths: Paths


class Discard(Intent):
    paths: Paths


class Commit(Intent):
    message: Annotated[str, Meta(max_length=MAX_MESSAGE_CHARACTERS)]
    name: Person
    email: Person


class Switch(Intent):
    branch: Annotated[str, Meta(pattern=BRANCH)]
    create: bool = False


Reading = ReadStatus | ReadLog | ReadDiff
Changing = Init | Stage | Unstage | Discard | Commit | Switch


class Git(Message):
    policy: Policy
    intent: Reading | Changing


class ChangedFile(Struct, array_like=True):
    path: bytes
    staged: Change | None = None
    unstaged: Change | None = None
    conflicted: bool = False
    old_path: bytes | None = None


class Status(Message):
    repository: bool = True
    branch: str | None = None  # None on a detached head
    head: str | None = None  # None before the first commit
    operation: Operation | None = None
    branches: list[str] = field(default_factory=list)
    branches_truncated: bool = False
    files: list[ChangedFile] = field(default_factory=list)
    files_truncated: bool = False


class LoggedCommit(Struct):
    commit_id: str
    parents: list[str]
    author_name: str
    author_email: str
    authored_at: str
    message: str
    message_truncated: bool


class Log(Message):
    start: str | None  # the commit that the history was read from
    commits: list[LoggedCommit]
    more: bool


class Diff(Message):
    text: bytes
    truncated: bool
    nested_repositories: list[bytes]  # untracked ones, whose files no diff holds
