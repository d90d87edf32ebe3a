"""The MCP methods. Nothing is kept between requests, so any worker can answer any of them."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from app.auth.caller import Scope
from app.errors import ApiError
from app.mcp import protocol
from app.mcp.protocol import RpcError
from app.tools import registry
from app.tools.tool import Call, Tool
from app.workspaces.workspace import Workspace

Json = dict[str, Any]

# The list depends on the key and on a policy that can change at any moment.
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}


def answer(call: Call, method: str, params: Json, stateless: bool) -> Json:
    methods = _STATELESS if stateless else _HANDSHAKE
    if method not in methods:
        message = f"No method {method[:64]!r} here. These exist: {', '.join(methods)}."
        raise RpcError(protocol.METHOD_NOT_FOUND, message, 404 if stateless else 200)
    result = methods[method](call, params)
    if stateless:
        result["resultType"] = "complete"
        result["_meta"] = {"io.modelcontextprotocol/serverInfo": _server_info()}
    return result


@cache
def _server_info() -> Json:
    return {"name": "paddock", "version": version("paddock-workspaces")}


def _introduction(workspace: Workspace) -> Json:
    notes = ["These tools act on one folder, the workspace. Give paths relative to its root."]
    if workspace.allow_subpaths:
        notes.append(f"Only these folders are open: {', '.join(workspace.allow_subpaths)}.")
    if workspace.mount_mode == "ro":
        notes.append("It is read-only.")
    if workspace.mount_mode == "write_no_delete":
        notes.append("Files can be added and rewritten, but not deleted or renamed.")
    if workspace.dlp_mode == "deny":
        notes.append("Files and lines of output that hold secrets or personal data are withheld.")
    return {"capabilities": {"tools": {}}, "instructions": " ".join(notes)}


def _initialize(call: Call, params: Json) -> Json:
    asked, known = params.get("protocolVersion"), protocol.HANDSHAKE_VERSIONS
    agreed = asked if asked in known else known[-1]
    return {"protocolVersion": agreed, "serverInfo": _server_info()} | _introduction(call.workspace)


def _discover(call: Call, _params: Json) -> Json:
    versions = {"supportedVersions": [protocol.STATELESS_VERSION]}
    return versions | _NOT_CACHED | _introduction(call.workspace)


def _list_tools(call: Call, _params: Json) -> Json:
    workspace = call.workspace
    return {"tools": [_described(workspace, tool) for tool in registry.available(workspace)]}


def _described(workspace: Workspace, tool: Tool) -> Json:
    runs_code = tool.scope == Scope.EXECUTE and not tool.read_only
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": registry.input_schema(tool.name),
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": not tool.read_only,  # a write may replace what was there
            "idempotentHint": tool.read_only,
            "openWorldHint": runs_code and bool(workspace.allowed_hosts),
        },
    }


def _call_tool(call: Call, params: Json) -> Json:
    name, arguments = params.get("name"), params.get("arguments")
    if not isinstance(name, str):
        raise RpcError(protocol.INVALID_PARAMS, "params.name must be a tool's name.", 200)
    try:
        result, failed = registry.call(call, name, {} if arguments is None else arguments), False
    except ApiError as error:
        result, failed = error.body(), True
    text = {"type": "text", "text": msgspec.json.encode(result).decode()}
    return {"content": [text], "structuredContent": result, "isError": failed}


_HANDSHAKE: dict[str, Callable[[Call, Json], Json]] = {
    "initialize": _initialize,
    "ping": lambda _call, _params: {},
    "tools/list": _list_tools,
    "tools/call": _call_tool,
}
_STATELESS: dict[str, Callable[[Call, Json], Json]] = {
    "server/discover": _discover,
    "tools/list": lambda call, params: _list_tools(call, params) | _NOT_CACHED,
    "tools/call": _call_tool,
}
