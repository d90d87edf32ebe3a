"""Who may see an agent or a run, and under whose authority a run acts."""

from typing import Any

from sqlalchemy import ColumnElement, Select, and_, or_

from app import db
from app.agents.models import Agent, Run
from app.auth import keys
from app.auth.caller import Caller, Scope
from app.errors import ApiError, Conflict, Forbidden, NotFound, Unauthorized
from app.fields import id_cursor, paged
from app.workspaces import registry
from app.workspaces.workspace import Workspace

Table = type[Agent] | type[Run]


def visible(caller: Caller, table: Table) -> list[ColumnElement[bool]]:
    """A narrowed key sees what belongs to its workspaces and, of what has none, its own."""
    caller.require(Scope.AI)
    conditions = [table.tenant_id == caller.tenant_id]
    if (reached := caller.key.workspace_ids) is not None:
        own = and_(table.workspace_id.is_(None), table.created_by == caller.key.id)
        conditions.append(or_(table.workspace_id.in_(reached), own))
    return conditions


def newest_first(
    caller: Caller, table: Table, query: Select[Any], limit: int, cursor: str | None, **equal: str
) -> dict[str, Any]:
    query = query.where(*visible(caller, table)).filter_by(**equal)
    if cursor:
        query = query.where(table.id < id_cursor(cursor))
    return paged(db.read(caller.tenant_id, query.order_by(table.id.desc()).limit(limit + 1)), limit)


def workspace_for(caller: Caller, workspace_id: str | None) -> Workspace | None:
    """The check on whoever makes an agent, or starts, reads or steers a run."""
    caller.require(Scope.AI)
    if workspace_id is None:
        return None
    # A run's conversation holds the workspace's content.
    caller.require(Scope.READ)
    return registry.lookup(caller, workspace_id)


def grant_of(caller: Caller) -> dict[str, Any]:
    return {"key_id": caller.key.id, "scopes": sorted(caller.scopes)}


def no_grant() -> Conflict:
    return Conflict(
        "This run has no stored grant, so it cannot go on. Start a new run.", "no_grant"
    )


def acting_under(tenant_id: str, grant: db.Row) -> tuple[Caller, Workspace | None]:
    """What a grant allows at this moment: never more than it did when it was stored."""
    if grant.key_id is None:
        raise no_grant()
    try:
        caller = keys.within(grant.key_id, tenant_id, grant.scopes)
    except (Unauthorized, Forbidden) as error:  # Forbidden: this tenant alone was taken from it.
        message = "The key that authorised this run is revoked or expired. Resume it with another."
        raise ApiError(message, "key_revoked") from error
    try:
        return caller, workspace_for(caller, grant.workspace_id)
    except NotFound as error:
        raise ApiError("This run's workspace is revoked.", error.code) from error
