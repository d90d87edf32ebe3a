from collections.abc import Iterator
from typing import Any

from flask import Response, request

from app.archives import exporting, formats, importing, schemas
from app.auth.caller import Scope
from app.errors import ApiError
from app.files import transfer
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces.workspace import Workspace

blueprint = Blueprint("archives", __name__, url_prefix=WORKSPACE_URL, description="Whole folders.")

LEFT_OUT_HEADER = "X-Paddock-Left-Out"
_BYTES = {
    media_type: {"schema": {"type": "string", "format": "binary"}}
    for media_type in formats.MEDIA_TYPES.values()
}


@blueprint.route("/archive")
@requires(Scope.READ)
@blueprint.arguments(schemas.ExportQuery, location="query")
@blueprint.doc(responses={200: {"description": "The archive", "content": _BYTES}})
def export(query: dict[str, Any], workspace: Workspace) -> Response:
    """Export a folder"""
    kind = query["format"]
    exclude = [pattern for listed in query["patterns"] for pattern in listed.split(",")]
    ready = exporting.prepare(workspace, query["path"], kind, exclude, query["in_part"])
    headers = transfer.attachment_headers(ready.filename, ready.survey.sensitivity)
    headers[LEFT_OUT_HEADER] = str(len(ready.survey.left_out))
    return Response(_body(ready), headers=headers, content_type=formats.MEDIA_TYPES[kind])


def _body(ready: exporting.Export) -> Iterator[bytes]:
    try:
        yield from ready.chunks()
    except ApiError as error:  # The status has gone out: all that is left is to hang up.
        raise ConnectionAbortedError(error.code) from error


@blueprint.route("/archive", methods=["PUT"])
@requires(Scope.WRITE, raw_body=True)
@blueprint.arguments(schemas.ImportQuery, location="query")
@blueprint.doc(requestBody={"content": _BYTES | {"application/octet-stream": {}}, "required": True})
@blueprint.response(200, schemas.ImportedSchema)
def import_(query: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Import an archive into a new or empty folder"""
    size, strip = request.content_length, query["strip_components"]
    return importing.import_archive(workspace, query["path"], request.stream.read, size, strip)
