from typing import Any

from app.auth.caller import Scope
from app.fields import PageQuery, page_of
from app.snapshots import schemas, service
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces.workspace import Workspace

blueprint = Blueprint("snapshots", __name__, description="The undo for a whole workspace.")

_ALL = f"{WORKSPACE_URL}/snapshots"
_ONE = f"{_ALL}/<snapshot_id>"


@blueprint.route(_ALL, methods=["POST"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.NewSnapshotSchema)
@blueprint.response(201, schemas.SnapshotSchema)
def take(body: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Take a snapshot"""
    return service.take(workspace, **body)


@blueprint.route(_ALL)
@requires(Scope.READ)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(schemas.SnapshotSchema))
def list_snapshots(query: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """List snapshots, newest first"""
    return service.list_page(workspace, **query)


@blueprint.route(_ONE)
@requires(Scope.READ)
@blueprint.response(200, schemas.SnapshotSchema)
def show(workspace: Workspace, snapshot_id: str) -> dict[str, Any]:
    """One snapshot"""
    return service.describe(workspace, snapshot_id)


@blueprint.route(_ONE, methods=["DELETE"])
@requires(Scope.REVIEW)
@blueprint.response(204)
def delete(workspace: Workspace, snapshot_id: str) -> None:
    """Delete a snapshot, and the content that only it holds"""
    service.delete(workspace, snapshot_id)


@blueprint.route(f"{_ONE}/changes")
@requires(Scope.READ)
@blueprint.arguments(schemas.ChangesQuery, location="query")
@blueprint.response(200, schemas.ChangesSchema)
def list_changes(query: dict[str, Any], workspace: Workspace, snapshot_id: str) -> dict[str, Any]:
    """What differs now, with diffs"""
    return service.list_changes(workspace, snapshot_id, **query)


@blueprint.route(f"{_ONE}/restore", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.RestoreSchema)
@blueprint.response(200, schemas.RestoredSchema)
def restore(body: dict[str, Any], workspace: Workspace, snapshot_id: str) -> dict[str, Any]:
    """End the sessions, snapshot the present, and put the files back"""
    return service.restore(workspace, snapshot_id, body["paths"], body["replace_oversized"])
