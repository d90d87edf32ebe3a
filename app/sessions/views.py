from collections.abc import Iterator
from typing import Any

from flask import Response, request
from marshmallow import Schema

from app.auth.caller import Scope
from app.config import settings
from app.fields import PageQuery, last_event_id, page_of
from app.sessions import commands, schemas, service
from app.sessions.output import Reader
from app.tools.tool import Call
from app.web import sse
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces.workspace import Workspace

blueprint = Blueprint(
    "sessions",
    __name__,
    url_prefix=f"{WORKSPACE_URL}/sessions",
    description="A sandbox that keeps its temporary files, loopback and background jobs.",
)

_COMMAND = "/<session_id>/commands/<command_id>"


@blueprint.after_request
def _name_the_host(response: Response) -> Response:
    response.headers["X-Paddock-Host"] = settings().host_name
    return response


@blueprint.route("", methods=["POST"])
@requires(Scope.EXECUTE)
@blueprint.arguments(Schema.from_dict({}, name="NewSession"), required=False)
@blueprint.response(201, schemas.SessionSchema)
def open_session(_body: object, workspace: Workspace) -> dict[str, Any]:
    """Open a session"""
    return service.open_session(workspace)


@blueprint.route("")
@requires(Scope.EXECUTE)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(schemas.SessionSchema))
def list_sessions(query: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """The workspace's sessions, newest first"""
    return service.list_page(workspace, **query)


@blueprint.route("/<session_id>")
@requires(Scope.EXECUTE)
@blueprint.response(200, schemas.SessionSchema)
def show_session(workspace: Workspace, session_id: str) -> dict[str, Any]:
    """One session"""
    return service.show(workspace, session_id)


@blueprint.route("/<session_id>", methods=["DELETE"])
@requires(Scope.EXECUTE)
@blueprint.response(204)
def close_session(workspace: Workspace, session_id: str) -> None:
    """End a session and all that runs in it"""
    service.close(workspace, session_id)


@blueprint.route("/<session_id>/commands", methods=["POST"])
@requires(Scope.EXECUTE)
@blueprint.arguments(schemas.NewCommandSchema)
@blueprint.alt_response(200, schema=schemas.CommandStateSchema, success=True)
def start_command(body: dict[str, Any], workspace: Workspace, session_id: str) -> dict[str, Any]:
    """Run a command, and wait for it unless told not to"""
    return commands.start(Call(workspace), session_id, **body)


@blueprint.route(_COMMAND)
@requires(Scope.EXECUTE)
@blueprint.response(200, schemas.CommandStateSchema)
def show_command(**command: Any) -> dict[str, Any]:
    """A command's state, and its result once it has ended"""
    return commands.Handle(**command).state()


@blueprint.route(f"{_COMMAND}/input", methods=["POST"])
@requires(Scope.EXECUTE)
@blueprint.arguments(schemas.InputSchema)
@blueprint.response(204)
def send_input(body: dict[str, Any], **command: Any) -> None:
    """Write to a command's input or terminal"""
    commands.Handle(**command).send_input(**body)


@blueprint.route(f"{_COMMAND}/signal", methods=["POST"])
@requires(Scope.EXECUTE)
@blueprint.arguments(schemas.SignalSchema)
@blueprint.response(204)
def send_signal(body: dict[str, Any], **command: Any) -> None:
    """Signal a command and all that it started"""
    commands.Handle(**command).send_signal(body["signal"])


@blueprint.route(f"{_COMMAND}/resize", methods=["POST"])
@requires(Scope.EXECUTE)
@blueprint.arguments(schemas.SizeSchema)
@blueprint.response(204)
def resize(body: dict[str, Any], **command: Any) -> None:
    """Resize a command's terminal"""
    commands.Handle(**command).resize(**body)


@blueprint.route(f"{_COMMAND}/output")
@requires(Scope.EXECUTE)
@blueprint.response(200, {"type": "string"}, content_type="text/event-stream")
def stream_output(**command: Any) -> Response:
    """Server-sent `stdout`, `stderr`, `gap` and `exit` events, resumable by Last-Event-ID"""
    after = last_event_id(request.headers.get("Last-Event-ID"))
    return sse.response(_stream(Reader(commands.Handle(**command), after)))


def _stream(reader: Reader) -> Iterator[bytes]:
    patience = 0  # The head goes out at once.
    while not reader.ended:
        events = reader.next_events(patience)
        yield b"".join(sse.event(e.name, e.data, e.id) for e in events) or sse.STILL_HERE
        patience = 30
