"""JSON-RPC messages, and what each revision of MCP asks of a request."""

import base64
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from werkzeug.datastructures import Headers

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"
BATCHING_VERSION = "2025-03-26"  # also what a request without the header is taken for
VERSION_HEADER = "MCP-Protocol-Version"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


@dataclass
class RpcError(Exception):
    code: int
    message: str
    status: int = 400
    data: Any = None

    def reply(self, request_id: int | str | None = None) -> dict[str, Any]:
        data = {} if self.data is None else {"data": self.data}
        error = {"code": self.code, "message": self.message, **data}
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


class Message(msgspec.Struct):
    """A request, or without an id a notification. The server asks nothing, so gets no replies."""

    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | msgspec.UnsetType = msgspec.UNSET
    params: dict[str, Any] | None = None


def parse(document: Any) -> Message:
    try:
        return msgspec.convert(document, Message)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_REQUEST, f"Not a JSON-RPC 2.0 request: {error}.") from error


def is_stateless(message: Message, headers: Headers) -> bool:
    """Which of the two families a request belongs to. Refuses one that fits neither."""
    params = message.params or {}
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    header, stated = headers.get(VERSION_HEADER), meta.get(_VERSION_KEY)
    if stated is None and (header in (None, *HANDSHAKE_VERSIONS) or message.method == "initialize"):
        return False
    if stated is not None:
        _same(VERSION_HEADER, header, stated)
    if header != STATELESS_VERSION:
        data = {"supported": [STATELESS_VERSION, *HANDSHAKE_VERSIONS[::-1]], "requested": header}
        advice = f"Use {STATELESS_VERSION}, or start with `initialize`."
        raise RpcError(UNSUPPORTED_VERSION, f"Unsupported protocol version. {advice}", data=data)
    if stated is None or not isinstance(meta.get(_CAPABILITIES_KEY), dict):
        raise RpcError(
            INVALID_PARAMS, f"params._meta needs {_VERSION_KEY} and {_CAPABILITIES_KEY}."
        )
    # A gateway may route or authorise by these headers, so the body must not say otherwise.
    _same("Mcp-Method", headers.get("Mcp-Method"), message.method)
    if message.method == "tools/call" and isinstance(name := params.get("name"), str):
        wrapped = f"=?base64?{base64.b64encode(name.encode()).decode()}?="
        _same("Mcp-Name", headers.get("Mcp-Name"), name, wrapped)
    return True


def _same(name: str, header: str | None, *spellings: Any) -> None:
    if header not in spellings:
        raise RpcError(HEADER_MISMATCH, f"The {name} header must be there and match the body.")
