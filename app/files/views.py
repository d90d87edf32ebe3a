from typing import Any

from flask import Response, g, jsonify, request

from app.auth.caller import Scope
from app.errors import Invalid, InvalidPath
from app.files import download, schemas, service, transfer
from app.web.routes import WORKSPACE_URL, Blueprint, current_caller, requires
from app.workspaces import registry
from app.workspaces.workspace import Workspace

blueprint = Blueprint("files", __name__, description="A workspace's files and folders.")

_FILE_URL = f"{WORKSPACE_URL}/files/<anypath:path>"
_ARTIFACT_URL = f"{WORKSPACE_URL}/artifacts/<anypath:path>"
_PART = schemas.PartQuery()
_BYTES: dict[str, Any] = {"content": {"application/octet-stream": {}}}


@blueprint.before_request
def _require_utf8_url() -> None:
    # Werkzeug replaces such bytes, and the request would then name another file.
    try:
        request.environ["PATH_INFO"].encode("latin-1").decode()
    except UnicodeError as error:
        raise InvalidPath("Encode the path as UTF-8, spelled as a listing gives it.") from error


def _condition() -> service.Condition:
    sent = request.environ
    return service.Condition(sent.get("HTTP_IF_MATCH"), sent.get("HTTP_IF_NONE_MATCH"))


def _tagged(etag: str, body: dict[str, Any]) -> Response:
    response = jsonify(body)
    response.headers.add("ETag", etag)
    return response


@blueprint.route(_FILE_URL)
@requires(Scope.READ)
@blueprint.doc(parameters=[{"in": "query", "schema": _PART}])
@blueprint.response(200, schemas.FileSchema)
def read(workspace: Workspace, path: str) -> Response:
    """Read a file as text"""
    # Most reads have no query, and parsing an empty one takes as long as the read.
    parse = blueprint.ARGUMENTS_PARSER.parse
    query = parse(_PART, location="query") if request.query_string else {}
    found = service.read(workspace, path, **query)
    body = {"workspace_id": workspace.id, "path": found.path, "size": found.size}
    return _tagged(found.etag, body | service.as_text(found.data, found.sensitivity))


@blueprint.route(_FILE_URL, methods=["PUT"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.ContentSchema())
@blueprint.response(200, schemas.FileSchema)
def write(body: dict[str, str], workspace: Workspace, path: str) -> Response:
    """Write a file, atomically; honours If-Match and If-None-Match"""
    done = service.write(workspace, path, body["content"].encode(), _condition())
    return _tagged(done.etag, {"workspace_id": workspace.id, "path": done.path, **body})


@blueprint.route(_FILE_URL, methods=["DELETE"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.DeleteQuery(), location="query")
@blueprint.response(204)
def delete(query: dict[str, bool], workspace: Workspace, path: str) -> None:
    """Delete a file, a link or a folder; honours If-Match"""
    service.delete(workspace, path, query["recursive"], _condition())


@blueprint.route(f"{WORKSPACE_URL}/files")
@requires(Scope.READ)
@blueprint.arguments(schemas.FilesQuery(), location="query")
@blueprint.response(200, schemas.EntryPageSchema)
def list_files(query: dict[str, Any], workspace: Workspace) -> Response:
    """List files at any depth"""
    return jsonify(service.list_files(workspace, **query))


@blueprint.route("/v1/workspace/files")
@requires(Scope.READ)
@blueprint.arguments(schemas.AliasQuery(), location="query")
@blueprint.response(200, schemas.EntryPageSchema)
def list_files_by_query(query: dict[str, Any]) -> Response:
    """The same list, with the workspace in the query"""
    g.workspace_id = query.pop("workspace_id")
    return jsonify(service.list_files(registry.lookup(current_caller(), g.workspace_id), **query))


@blueprint.route(f"{WORKSPACE_URL}/tree")
@requires(Scope.READ)
@blueprint.arguments(schemas.LevelQuery(), location="query")
@blueprint.response(200, schemas.EntryPageSchema)
def tree(query: dict[str, Any], workspace: Workspace) -> Response:
    """List one folder"""
    return jsonify(service.list_level(workspace, query.pop("path"), **query))


@blueprint.route(f"{WORKSPACE_URL}/stat")
@requires(Scope.READ)
@blueprint.arguments(schemas.PathQuery(), location="query")
@blueprint.response(200, schemas.EntrySchema)
def stat(query: dict[str, str], workspace: Workspace) -> dict[str, Any]:
    """Describe one entry"""
    return service.describe(workspace, query["path"])


@blueprint.route(f"{WORKSPACE_URL}/mkdir", methods=["POST"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.PathSchema())
@blueprint.response(200, schemas.ChangedSchema)
def mkdir(body: dict[str, str], workspace: Workspace) -> dict[str, str]:
    """Make a folder and its parents"""
    return {"workspace_id": workspace.id, "path": service.make_folder(workspace, body["path"])}


@blueprint.route(f"{WORKSPACE_URL}/move", methods=["POST"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.MoveSchema())
@blueprint.response(200, schemas.MovedSchema)
def move(body: dict[str, Any], workspace: Workspace) -> dict[str, str]:
    """Move or rename a file, a link or a folder"""
    source, target = service.move(workspace, body["source"], body["target"], body["overwrite"])
    return {"workspace_id": workspace.id, "source": source, "target": target}


@blueprint.route(_ARTIFACT_URL)
@requires(Scope.READ)
@blueprint.doc(
    responses={200: {"description": "OK", **_BYTES}, 206: {"description": "A range", **_BYTES}}
)
def download_artifact(workspace: Workspace, path: str) -> Response:
    """Download a file's exact bytes; honours Range and If-Range"""
    return download.respond(workspace, path)


@blueprint.route(_ARTIFACT_URL, methods=["PUT"])
@requires(Scope.WRITE, raw_body=True)
@blueprint.doc(requestBody=_BYTES)
@blueprint.response(200, schemas.ChangedSchema)
def upload_artifact(workspace: Workspace, path: str) -> Response:
    """Upload a file's exact bytes, atomically; honours If-Match and If-None-Match"""
    if "Content-Range" in request.headers:  # The part would replace the whole file.
        raise Invalid("An upload is a whole file. Send it without Content-Range.")
    size = request.content_length
    done = service.write_stream(workspace, path, transfer.received(), size, _condition())
    return _tagged(done.etag, {"workspace_id": workspace.id, "path": done.path, "size": done.size})
