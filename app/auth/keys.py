"""Checking a key. Nothing is cached, so a revocation holds from the next request."""

import hashlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam, select

from app import prepared
from app.auth.caller import Caller, Key, implied
from app.auth.models import ApiKey, KeyTenant
from app.errors import Unauthorized
from app.models import now

_VALID = (
    select(ApiKey.id, ApiKey.scopes, ApiKey.workspace_ids, ApiKey.expires_at, KeyTenant.tenant_id)
    .join(KeyTenant)
    .where(ApiKey.revoked_at.is_(None))
)
_BY_DIGEST = _VALID.where(ApiKey.digest == bindparam("digest"))
_BY_ID = _VALID.where(ApiKey.id == bindparam("id"))


def digest(secret: str) -> str:
    # A secret has 256 random bits, so a fast hash gives a guesser nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def authenticate(secret: str) -> Key:
    return _key(prepared.rows(None, _BY_DIGEST, digest=digest(secret)))


def by_id(key_id: str) -> Key:
    return _key(prepared.rows(None, _BY_ID, id=key_id))


def afresh(caller: Caller) -> Caller:
    """The same caller, checked again: for streams and other work that outlasts its request."""
    if caller.key.id is None:
        return caller
    return within(caller.key.id, caller.tenant_id, caller.scopes)


def within(key_id: str, tenant_id: str, scopes: Iterable[str]) -> Caller:
    """What a key may do for a tenant at this moment, and no more than `scopes`."""
    present = by_id(key_id).acting_for(tenant_id)
    return Caller(present.key, tenant_id, present.scopes.intersection(scopes))


def _key(rows: list[list[Any]]) -> Key:
    if not rows:
        raise Unauthorized("Send a valid key as `Authorization: Bearer KEY`. It may be revoked.")
    key_id, scopes, workspace_ids, expires_at, _ = rows[0]
    if expires_at and expires_at <= now():
        raise Unauthorized("This key has expired. Ask for a new one.")
    narrowed = None if workspace_ids is None else frozenset(workspace_ids)
    return Key(key_id, tuple(row[-1] for row in rows), implied(scopes), narrowed, expires_at)
