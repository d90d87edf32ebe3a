"""The one caller of sandboxd."""

import operator
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from typing import Any, TypeVar

import msgspec

from app import errors
from app.config import settings
from sandboxd import logs, paths
from sandboxd.protocol import frames
from sandboxd.protocol.frames import Message, Refusal, Refused

Reply = TypeVar("Reply", bound=Message)

_ERRORS: dict[str, type[errors.ApiError]] = {
    "invalid_request": errors.Invalid,
    "folder_unavailable": errors.Conflict,
    "sandbox_unavailable": errors.Unavailable,
    "too_many": errors.TooMany,
    "too_large": errors.TooLarge,
    "no_space": errors.NoSpace,
    "not_found": errors.NotFound,
    "conflict": errors.Conflict,
}
_GRACE_SECONDS = 45
_CANCEL_POLL_MS = 200
_MOST_IDLE = 32  # Each holds a thread of sandboxd's.

_idle: dict[str, list[socket.socket]] = {}


def call(
    request: Message,
    reply: type[Reply],
    seconds: float = 0,
    cancelled: Callable[[], bool] | None = None,
) -> Reply:
    """`seconds` is how long the work itself may take. `cancelled` is asked while it does."""
    request.request_id = logs.request_id.get()
    try:
        answer = _decoder(reply).decode(_exchange(request, seconds + _GRACE_SECONDS, cancelled))
    except Refused as refused:
        answer = refused.refusal
    if isinstance(answer, Refusal):
        raise _ERRORS[answer.code](
            answer.message, None if answer.code == "too_many" else answer.code
        )
    return answer  # type: ignore[no-any-return]


@cache
def _decoder(reply: type[Message]) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(reduce(operator.or_, (reply, Refusal)))


def _exchange(request: Message, seconds: float, cancelled: Callable[[], bool] | None) -> bytes:
    idle = _idle.setdefault(settings().socket, [])
    connection = _send(idle, request)
    try:
        kept = cancelled is None or _wait(connection, seconds, cancelled)
        connection.settimeout(seconds)
        frame = frames.receive(connection)
    except BaseException as error:
        connection.close()
        if isinstance(error, OSError | EOFError):
            message = "sandboxd stopped answering. The work may have been done in part."
            raise errors.Unavailable(message) from error
        raise
    if kept and len(idle) < _MOST_IDLE:
        idle.append(connection)
    else:
        connection.close()
    return frame


def _send(idle: list[socket.socket], request: Message) -> socket.socket:
    # A send to a daemon that has gone fails at once, so trying the next one repeats no work.
    with suppress(IndexError):
        while True:
            connection = idle.pop()
            try:
                frames.send(connection, request)
                return connection
            except OSError:
                connection.close()
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(_GRACE_SECONDS)
        with paths.socket_address(settings().socket) as address:
            connection.connect(address)
        frames.send(connection, request)
    except OSError as error:
        connection.close()
        message = "sandboxd is not answering, so nothing was run. `paddock doctor` says why."
        raise errors.Unavailable(message) from error
    return connection


def _wait(connection: socket.socket, seconds: float, cancelled: Callable[[], bool]) -> bool:
    """Whether the reply came without a cancellation, which uses the connection up."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    deadline = time.monotonic() + seconds
    while not poller.poll(_CANCEL_POLL_MS):
        if cancelled() or time.monotonic() > deadline:
            connection.shutdown(socket.SHUT_WR)
            return False
    return True
