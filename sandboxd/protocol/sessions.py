"""Sessions, and the commands in them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sandboxd.protocol.commands import Command, Id, Policy, Result
from sandboxd.protocol.frames import Message

LIFETIME_SECONDS = 24 * 3600

Stream = Literal["stdout", "stderr"]
Cells = Annotated[int, Meta(ge=1, le=65535)]


class SessionName(Struct, frozen=True, forbid_unknown_fields=True):
    tenant: Id
    workspace: Id
    session: Id
    stamp: Id  # the client's digest of the rules that it opened the session under


class Size(Struct, forbid_unknown_fields=True):
    rows: Cells
    cols: Cells


class OpenSession(Message):
    policy: Policy
    session: Id
    stamp: Id
    owner: Id  # kept for the client, which ends the session when its owner may no longer run it


class CloseSession(Message):
    """End it, wait until its processes are gone, and forget it."""

    tenant: Id
    session: Id


class ListSessions(Message):
    workspace: Id | None = None


class SessionState(Struct):
    name: SessionName
    owner: str
    end_reason: str | None  # set once it has ended by itself
    commands: list[str]


class SessionList(Message):
    items: list[SessionState]


class StartCommand(Message):
    """Without `wait` or the command's `stdin`, its input stays open for SendInput."""

    name: SessionName
    command: Command
    wait: bool = True
    terminal: Size | None = None
    lossless: bool = False  # its writes wait, as on a pipe, until ReadOutput has passed them


class AboutCommand(Message):
    name: SessionName
    command: Id


class GetCommand(AboutCommand):
    pass


class StopCommand(AboutCommand):
    """Kill it and all that it started. A command that was running ends as `cancelled`."""


class SendInput(AboutCommand):
    data: bytes
    eof: bool = False


class SendSignal(AboutCommand):
    number: Annotated[int, Meta(ge=1, le=64)]


class Resize(AboutCommand):
    size: Size


class ReadOutput(AboutCommand):
    """Both streams share one count of bytes. Waits up to `seconds` for one past `offset`."""

    offset: Annotated[int, Meta(ge=0)]
    seconds: Annotated[float, Meta(ge=0, le=30)]


class CommandState(Message):
    command: str
    result: Result | None = None  # None while it runs


class Output(Message):
    offset: int  # of the first piece; past the one asked for if older output was dropped
    pieces: list[tuple[Stream, bytes]]
    result: Result | None  # set when these are the last pieces; its streams are left empty
