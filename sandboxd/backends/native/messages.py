"""What sandboxd tells a native cell's first process, over that cell's own socket."""

from msgspec import Struct

MAX_MESSAGE_BYTES = 200_000
READY = b"ready"
FOLDER_STEP = "opening its folders"


class Bind(Struct, frozen=True):
    source: str
    target: str
    writable: bool = False
    identity: str | None = None  # refused if the source is by now another folder
    device: bool = False


class Rule(Struct, frozen=True):
    """Landlock rights beneath a path of the cell."""

    path: str
    rights: int
    identity: str | None = None  # left out if the path is by now another folder


class Layout(Struct):
    """All that exists in a cell, and what may be done with it."""

    binds: list[Bind]
    links: dict[str, str]
    files: dict[str, str]
    hidden: list[str]  # folders beneath a bind that are shown empty
    rules: list[Rule]
    env: dict[str, str]
    hard_links: bool = True
    listen_port: int = 0  # if set, sandboxd is handed a listener on the cell's loopback


class Filter(Struct):
    program: bytes
    numbers: dict[str, int]  # system calls whose numbers differ by architecture


class Spec(Struct):
    layout: Layout
    uid: int
    gid: int
    groups: tuple[int, ...]
    tasks_files: list[str]
    rlimits: dict[int, int]
    scratch_mb: int
    landlock_abi: int
    filter: Filter
    lasting: bool


class Spawn(Struct):
    """Comes with descriptors: status, script and, without a terminal, the three streams."""

    argv: list[str]
    terminal: str | None = None
