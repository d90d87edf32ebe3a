"""Framing: a version byte, a 32-bit length, and that much MessagePack."""

import socket
import struct
from typing import Annotated, Literal

import msgspec

VERSION = 1
MAX_FRAME_BYTES = 32 * 2**20

_HEADER = struct.Struct("!BI")
_ENCODER = msgspec.msgpack.Encoder()

RefusalCode = Literal[
    "invalid_request",
    "folder_unavailable",
    "sandbox_unavailable",
    "too_many",
    "too_large",
    "no_space",
    "not_found",
    "conflict",
]


class Message(
    msgspec.Struct, kw_only=True, tag=True, forbid_unknown_fields=True, omit_defaults=True
):
    """A request or a reply. Its `type` field is the name of its class."""

    request_id: Annotated[str, msgspec.Meta(max_length=64)] = ""  # for sandboxd's log


class Done(Message):
    """The reply to a request that returns nothing."""


class Refusal(Message):
    code: RefusalCode
    message: str


class Refused(Exception):
    """Raised inside sandboxd to answer with a Refusal."""

    def __init__(self, code: RefusalCode, message: str) -> None:
        super().__init__(message)
        self.refusal = Refusal(code, message)


def send(connection: socket.socket, message: Message) -> None:
    frame = bytearray(_HEADER.size)
    _ENCODER.encode_into(message, frame, _HEADER.size)
    _HEADER.pack_into(frame, 0, VERSION, _checked(len(frame) - _HEADER.size))
    connection.sendall(frame)


def receive(connection: socket.socket) -> bytes:
    """One frame's body. The sides take turns, so nothing follows it in the stream."""
    data = _more(connection, 65536)
    while len(data) < _HEADER.size:
        data += _more(connection, _HEADER.size - len(data))
    version, length = _HEADER.unpack_from(data)
    if version != VERSION:
        raise Refused("invalid_request", f"Protocol version {version} was sent; use {VERSION}.")
    parts = [data[_HEADER.size :]]
    missing = _checked(length) - len(parts[0])
    if missing < 0:
        raise Refused("invalid_request", "Wait for the reply before sending the next request.")
    while missing:
        parts.append(_more(connection, min(missing, 2**20)))
        missing -= len(parts[-1])
    return b"".join(parts)


def _checked(length: int) -> int:
    if length > MAX_FRAME_BYTES:
        raise Refused("too_large", f"A message holds at most {MAX_FRAME_BYTES} bytes.")
    return length


def _more(connection: socket.socket, size: int) -> bytes:
    if data := connection.recv(size):
        return data
    raise EOFError("the connection was closed")
