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


class Contents(Struct):
    binds: list[Bind]
    links: dict[str, str]
    files: dict[str, str]


class Layout(Contents):
    """All that exists in a cell beside the system, and what may be done with either."""

    hidden: list[str]  # folders beneath a bind that are shown empty
    rules: list[Rule]
    env: dict[str, str]
    hard_links: bool = True
    listen_port: int = 0  # if set, sandboxd is handed a listener on the cell's loopback


class Filter(Struct):
    program: bytes
    numbers: dict[str, int]  # system calls whose numbers differ by architecture


class Basis(Struct):
    """The first message: what all cells of a tenant have in common. It makes a blank."""

    system: Contents
    uid: int
    gid: int
    groups: tuple[int, ...]
    tasks_files: list[str]
    rlimits: dict[int, int]
    scratch_mb: int


class Spec(Struct):
    """The second, which makes the blank one workspace's cell for good."""

    layout: Layout
    landlock_abi: int
    filter: Filter
    lasting: bool


class Spawn(Struct):
    """Comes with descriptors: status, script and, without a terminal, the three streams."""

    argv: list[str]
    terminal: str | None = None
    clear: bool = False  # empty the scratch folders first, as a one-shot cell always does
