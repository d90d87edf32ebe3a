from typing import Any

from app.auth.caller import Scope
from app.fields import PageQuery, page_of
from app.web.routes import WORKSPACE_URL, Blueprint, current_caller, requires
from app.workspaces import registry, schemas, service
from app.workspaces.workspace import Workspace

blueprint = Blueprint("workspaces", __name__, description="Managed and attached workspaces.")

_ADMIN_URL = "/v1/m/sessions/workspaces"


@blueprint.route("/v1/workspaces", methods=["POST"])
@requires(Scope.ADMIN)
@blueprint.arguments(schemas.NewWorkspaceSchema)
@blueprint.response(201, schemas.WorkspaceSchema)
def create(body: dict[str, Any]) -> Workspace:
    """Create a managed workspace"""
    return service.create(current_caller(), body)


@blueprint.route("/v1/workspaces")
@requires(Scope.READ)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(schemas.WorkspaceSchema))
def list_workspaces(query: dict[str, Any]) -> dict[str, Any]:
    """List workspaces"""
    return registry.list_page(current_caller(), **query)


@blueprint.route(WORKSPACE_URL)
@requires(Scope.READ)
@blueprint.response(200, schemas.WorkspaceSchema)
def show(workspace: Workspace) -> Workspace:
    """One workspace and its policy"""
    return workspace


@blueprint.route(_ADMIN_URL, methods=["POST"])
@requires(Scope.ADMIN, takes_root_path=True)
@blueprint.arguments(schemas.AttachmentSchema)
@blueprint.response(200, schemas.StoredWorkspaceSchema)
def attach(body: dict[str, Any]) -> Workspace:
    """Attach a host folder"""
    return service.attach(current_caller(), **body)


@blueprint.route(_ADMIN_URL)
@requires(Scope.ADMIN)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(schemas.StoredWorkspaceSchema))
def list_stored(query: dict[str, Any]) -> dict[str, Any]:
    """List workspaces with their host paths"""
    return registry.list_page(current_caller(), **query)


@blueprint.route(f"{_ADMIN_URL}/<workspace_id>")
@requires(Scope.ADMIN)
@blueprint.response(200, schemas.StoredWorkspaceSchema)
def show_stored(workspace: Workspace) -> Workspace:
    """One workspace with its host paths"""
    return workspace


@blueprint.route(f"{_ADMIN_URL}/<workspace_id>", methods=["PATCH"])
@requires(Scope.ADMIN)
@blueprint.arguments(schemas.WorkspaceChangeSchema)
@blueprint.response(200, schemas.StoredWorkspaceSchema)
def change(body: dict[str, Any], workspace: Workspace) -> Workspace:
    """Change the fields given; null puts back a field's default"""
    return service.change(workspace, body)


@blueprint.route(f"{_ADMIN_URL}/<workspace_id>", methods=["DELETE"])
@requires(Scope.ADMIN)
@blueprint.response(204)
def revoke(workspace: Workspace) -> None:
    """Revoke a workspace and keep its files"""
    service.revoke(workspace)
