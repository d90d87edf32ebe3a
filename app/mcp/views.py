import select
from typing import Any

from flask import Response, g, jsonify, request
from msgspec import UNSET

from app import overrides
from app.errors import Invalid
from app.mcp import origins, protocol, service
from app.mcp.protocol import RpcError
from app.tenants import limits
from app.tools.tool import Call
from app.tools.views import ANY_TOOL_SCOPE
from app.web import json
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces import registry
from app.workspaces.workspace import Workspace

blueprint = Blueprint("mcp", __name__, url_prefix=WORKSPACE_URL, description="The tools over MCP.")

LARGEST_BATCH = 16
_JSON_RPC = {"application/json": {"schema": {"type": ["object", "array"]}}}

Reply = tuple[Any, int]  # the body, or None for none, and the status


@blueprint.route("/mcp", methods=["POST"])
@requires(*ANY_TOOL_SCOPE, raw_body=True)
@blueprint.doc(
    requestBody={"content": _JSON_RPC, "required": True},
    responses={
        200: {"description": "A JSON-RPC reply", "content": _JSON_RPC},
        202: {"description": "A notification was taken"},
        400: {"description": "A JSON-RPC error, or the API's own", "content": _JSON_RPC},
        404: {"description": "No such method, or no such workspace", "content": _JSON_RPC},
    },
)
def serve(workspace: Workspace) -> Response:
    """The Model Context Protocol, over streamable HTTP"""
    origins.check(request)
    try:
        body = json.read_body(g.body_limit)
    except Invalid as error:
        reply, status = RpcError(protocol.PARSE_ERROR, error.message).reply(), 400
    else:
        batch = isinstance(body, list)
        overrides.check_document([_envelope(message) for message in (body if batch else [body])])
        reply, status = _batch(workspace, body) if batch else _one(workspace, body)
    response = Response() if reply is None else jsonify(reply)
    response.status_code = status
    return response


def _envelope(document: Any) -> Any:
    """All but a tool's arguments. The registry checks those, so that a model sees the refusal."""
    match document:
        case {"method": "tools/call", "params": dict(params)}:
            return document | {"params": params | {"arguments": None}}
    return document


def _one(workspace: Workspace, document: Any) -> Reply:
    try:
        message = protocol.parse(document)
    except RpcError as error:
        return error.reply(), error.status
    if message.id is UNSET:
        return None, 202
    try:
        stateless = protocol.is_stateless(message, request.headers)
        # Only the stateless revision cancels by hanging up.
        call = Call(workspace, for_model=True, cancelled=_hung_up if stateless else None)
        result = service.answer(call, message.method, message.params or {}, stateless)
    except RpcError as error:
        return error.reply(message.id), error.status
    return {"jsonrpc": "2.0", "id": message.id, "result": result}, 200


def _batch(workspace: Workspace, documents: list[Any]) -> Reply:
    revision = protocol.BATCHING_VERSION
    allowed = request.headers.get(protocol.VERSION_HEADER, revision) == revision
    if not (allowed and 0 < len(documents) <= LARGEST_BATCH):
        message = f"Only revision {revision} has batches, of 1 to {LARGEST_BATCH} messages."
        return RpcError(protocol.INVALID_REQUEST, message).reply(), 400
    for _ in documents[1:]:
        limits.count_request(workspace.caller.tenant_id)
    answered = [_one(registry.afresh(workspace), document)[0] for document in documents]
    replies = [reply for reply in answered if reply]
    return (replies, 200) if replies else (None, 202)


def _hung_up() -> bool:
    poller = select.poll()
    poller.register(request.environ["gunicorn.socket"], select.POLLRDHUP)
    return bool(poller.poll(0))
