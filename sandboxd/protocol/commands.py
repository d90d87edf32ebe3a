"""One-shot commands, and the policy that every cell is made from."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sandboxd.paths import WORKSPACE
from sandboxd.protocol.frames import Message

MAX_OUTPUT_BYTES = 1_000_000
MAX_TIMEOUT = 120
MAX_FOLDERS = 64
ENV_NAME = r"\A[A-Za-z_][A-Za-z0-9_]*\Z"

Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
Path = Annotated[str, Meta(max_length=1024)]
Paths = Annotated[tuple[Path, ...], Meta(max_length=MAX_FOLDERS)]
MountMode = Literal["rw", "ro", "write_no_delete"]
Isolation = Literal["native", "container"]
Ending = Literal["exited", "timeout", "cancelled", "out_of_memory"]


class Folder(Struct, frozen=True, forbid_unknown_fields=True):
    """A host folder, and what `paths.identity` says of it."""

    path: Path
    identity: str


class Policy(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    tenant: Id
    workspace: Id
    isolation: Isolation
    mount_mode: MountMode
    attached: Folder | None = None  # None: the storage root's folder named by `workspace`
    allow_subpaths: Paths = ()
    read_only_folders: Paths = ()
    allowed_hosts: Paths = ()
    container_target: Path = WORKSPACE


class Command(Struct, forbid_unknown_fields=True, omit_defaults=True):
    text: str
    language: Literal["shell", "python"] = "shell"
    stdin: bytes | None = None
    env: dict[Annotated[str, Meta(pattern=ENV_NAME)], str] = {}
    directory: str = ""
    timeout: Annotated[float, Meta(gt=0)] = 30
    max_output_bytes: Annotated[int, Meta(ge=0, le=MAX_OUTPUT_BYTES)] = MAX_OUTPUT_BYTES
    whole_lines: bool = False  # a cut leaves no part of a line, which masking could not judge


class Exec(Message):
    """Run a command in a cell of its own. Closing the connection's write side cancels it."""

    policy: Policy
    command: Command


class Result(Message):
    status: Ending
    exit_code: int | None
    stdout: bytes
    stderr: bytes
    stdout_truncated: bool
    stderr_truncated: bool
    duration_ms: float


class Probe(Message):
    """Ask what this host can confine. Only the backends named are tried."""

    native: bool = False
    containers: bool = False


class Abilities(Message):
    landlock_abi: int
    cgroups: Literal["v2", "v1", "none"]
    native_fault: str | None  # why no native cell can start, with the remedy
    container_fault: str | None
    idle_cells: int
    running_commands: int
    sessions: int
