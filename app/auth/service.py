"""Issuing, listing and revoking keys."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Select, delete, insert, select, update

from app import db
from app.audit import service as audit
from app.audit.actions import Action
from app.auth import keys
from app.auth.caller import Caller, Key, Scope
from app.auth.models import ApiKey, KeyTenant
from app.errors import Forbidden, Invalid, NotFound
from app.fields import id_cursor, paged
from app.models import is_id, new_id, now
from app.workspaces import registry

KEY_PREFIX = "pdk_"


def issue(
    caller: Caller,
    label: str,
    scopes: Sequence[str],
    workspace_ids: Sequence[str] | None = None,
    expires_at: datetime | None = None,
) -> dict[str, str]:
    """A key within its issuer's scopes, workspaces and lifetime, for the issuer's present tenant.

    Only the operator's is for several tenants.
    """
    caller.require(Scope.KEYS)
    issuer = caller.key
    if beyond := sorted(set(scopes) - caller.scopes):
        raise Forbidden(f"A key cannot exceed its issuer, who lacks {beyond[0]}.", "missing_scope")
    if expires_at and expires_at <= now():
        raise Invalid("expires_at: Must lie in the future.")
    if expires_at and issuer.expires_at and expires_at > issuer.expires_at:
        raise Forbidden("A key cannot outlast its issuer. Leave out expires_at to match it.")
    for workspace_id in workspace_ids or ():
        registry.lookup(caller, workspace_id)
    reach = issuer.workspace_ids if workspace_ids is None else workspace_ids

    key_id, secret = new_id(), KEY_PREFIX + secrets.token_urlsafe(32)
    values = {
        "id": key_id,
        "digest": keys.digest(secret),
        "label": label,
        "scopes": sorted(set(scopes)),
        "workspace_ids": None if reach is None else sorted(set(reach)),
        "created_at": now(),
        "expires_at": expires_at or issuer.expires_at,
    }
    tenant_ids = issuer.tenant_ids if issuer.id is None else (caller.tenant_id,)
    for tenant_id in tenant_ids:
        audit.record(issuer.acting_for(tenant_id), Action.KEY_CREATE, key=key_id, scopes=scopes)
    with db.transaction(None) as connection:
        connection.execute(insert(ApiKey), values)
        connection.execute(
            insert(KeyTenant), [{"key_id": key_id, "tenant_id": t} for t in tenant_ids]
        )
    return {"key_id": key_id, "key": secret}


def list_page(caller: Caller, limit: int, cursor: str | None) -> dict[str, Any]:
    query = _of_tenant(caller).order_by(ApiKey.id).limit(limit + 1)
    if cursor:
        query = query.where(ApiKey.id > id_cursor(cursor))
    page = paged(db.read(None, query), limit)
    return page | {"items": [row for row in page["items"] if _within_reach(caller.key, row)]}


def find(caller: Caller, key_id: str) -> db.Row:
    query = _of_tenant(caller).where(ApiKey.id == key_id)
    found = db.read(None, query) if is_id(key_id) else []
    if not found or not _within_reach(caller.key, found[0]):
        raise NotFound("This tenant has no such key.")
    return found[0]


def revoke(caller: Caller, key_id: str) -> None:
    """A key that also serves tenants that are not the caller's loses this tenant only."""
    membership = KeyTenant.key_id == find(caller, key_id).id
    with db.transaction(caller.tenant_id) as connection:
        audit.record(caller, Action.KEY_REVOKE, within=connection, key=key_id)
        tenant_ids = set(connection.scalars(select(KeyTenant.tenant_id).where(membership)))
        if caller.key.id is None or tenant_ids <= set(caller.key.tenant_ids):
            connection.execute(update(ApiKey).where(ApiKey.id == key_id).values(revoked_at=now()))
        else:
            here = KeyTenant.tenant_id == caller.tenant_id
            connection.execute(delete(KeyTenant).where(membership, here))


def _of_tenant(caller: Caller) -> Select[Any]:
    caller.require(Scope.KEYS)
    here = KeyTenant.tenant_id == caller.tenant_id
    return select(ApiKey).join(KeyTenant).where(here, ApiKey.revoked_at.is_(None))


def _within_reach(manager: Key, row: db.Row) -> bool:
    if manager.workspace_ids is None:
        return True
    return row.workspace_ids is not None and manager.workspace_ids.issuperset(row.workspace_ids)
