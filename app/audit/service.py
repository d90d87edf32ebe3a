"""Writing and reading the audit log. It holds names and sizes, never content or secrets."""

import logging
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from app import db, prepared
from app.audit.actions import Action, Outcome
from app.audit.models import AuditEvent
from app.auth.caller import Caller, Scope
from app.config import settings
from app.errors import ApiError, Forbidden, InvalidPath, OverrideForbidden, Unavailable
from app.fields import number_cursor, paged
from app.models import is_id, now

log = logging.getLogger(__name__)

_COLUMNS = [column for column in AuditEvent.__table__.columns if not column.primary_key]
_INSERT = insert(AuditEvent).inline().values({c: bindparam(c.name) for c in _COLUMNS})
_FAILURES = (404, 409, 412, 413, 503, 507)
_PRUNE_BATCH = 5000


def record(
    caller: Caller,
    action: Action,
    workspace_id: str | None = None,
    outcome: Outcome = Outcome.ALLOWED,
    within: Connection | None = None,
    **detail: Any,
) -> None:
    """Call this before the action: what cannot be recorded must not happen."""
    row = {
        "tenant_id": caller.tenant_id,
        "at": now(),
        "key_id": caller.key.id,
        "workspace_id": workspace_id,
        "action": action.value,
        "outcome": outcome.value,
        "detail": detail,
    }
    if within:
        within.execute(_INSERT, row)
    else:
        prepared.insert(caller.tenant_id, _INSERT, **row)


def record_error(
    caller: Caller, error: ApiError, operation: str, workspace_id: str | None, changing: bool
) -> None:
    """Note a refusal, or the failure of a change, once however many layers see it."""
    refused = isinstance(error, Forbidden | InvalidPath | OverrideForbidden)
    refused = refused or error.code == "workspace_not_found"
    failed = changing and error.status in _FAILURES and error.code != "registry_unavailable"
    if error.audited or not (refused or failed):
        return
    error.audited = True
    workspace_id = workspace_id if workspace_id and is_id(workspace_id) else None
    outcome = Outcome.REFUSED if refused else Outcome.FAILED
    try:
        record(caller, Action.REQUEST, workspace_id, outcome, operation=operation, code=error.code)
    except Unavailable:
        log.warning("could not record %s for %s", error.code, operation)


def list_page(
    caller: Caller,
    limit: int,
    cursor: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **equal: str,
) -> dict[str, Any]:
    """Newest first. `equal` holds columns and the values that they must have."""
    caller.require(Scope.AUDIT)
    query = select(AuditEvent).filter_by(tenant_id=caller.tenant_id, **equal)
    if caller.key.workspace_ids is not None:
        query = query.where(AuditEvent.workspace_id.in_(caller.key.workspace_ids))
    if since:
        query = query.where(AuditEvent.at >= since)
    if until:
        query = query.where(AuditEvent.at < until)
    if cursor:
        query = query.where(AuditEvent.id < number_cursor(cursor))
    query = query.order_by(AuditEvent.id.desc()).limit(limit + 1)
    return paged(db.read(caller.tenant_id, query), limit)


def prune(tenant_id: str) -> None:
    """Drop what is past its retention, from the old end, in batches that block no writer long."""
    own = AuditEvent.tenant_id == tenant_id
    oldest = select(AuditEvent.id).where(own).order_by(AuditEvent.id).limit(_PRUNE_BATCH)
    expired = AuditEvent.at < now() - timedelta(days=settings().audit_days)
    while db.write(tenant_id, delete(AuditEvent).where(AuditEvent.id.in_(oldest), expired)):
        pass
