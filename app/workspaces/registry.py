"""Finding workspaces. This is the only maker of `Workspace` objects."""

from dataclasses import fields
from typing import Any

from sqlalchemy import bindparam, select

from app import db, prepared
from app.auth import keys
from app.auth.caller import Caller
from app.errors import NotFound
from app.fields import id_cursor, paged
from app.models import is_id
from app.workspaces.models import WorkspaceResource as Table
from app.workspaces.workspace import Workspace

_ENABLED = select(*(getattr(Table, field.name) for field in fields(Workspace)[1:])).where(
    Table.tenant_id == bindparam("tenant"), Table.revoked_at.is_(None)
)
_ONE = _ENABLED.where(Table.id == bindparam("id"))


def not_found() -> NotFound:
    # The same for an unknown, a revoked and another tenant's workspace.
    return NotFound("No such workspace. GET /v1/workspaces lists yours.", "workspace_not_found")


def lookup(caller: Caller, workspace_id: str) -> Workspace:
    if is_id(workspace_id) and caller.reaches(workspace_id):
        for row in prepared.rows(caller.tenant_id, _ONE, tenant=caller.tenant_id, id=workspace_id):
            return Workspace(caller, *row)
    raise not_found()


def afresh(workspace: Workspace) -> Workspace:
    """Check the key and the registry again: for work that outlasts its request."""
    return lookup(keys.afresh(workspace.caller), workspace.id)


def list_page(caller: Caller, limit: int, cursor: str | None) -> dict[str, Any]:
    query = _ENABLED.order_by(Table.id).limit(limit + 1)
    if caller.key.workspace_ids is not None:
        query = query.where(Table.id.in_(caller.key.workspace_ids))
    if cursor:
        query = query.where(Table.id > id_cursor(cursor))
    rows = db.read(caller.tenant_id, query, {"tenant": caller.tenant_id})
    return paged([Workspace(caller, *row) for row in rows], limit)
