"""Who is asking, for which tenant, and what they may do."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from app.errors import Forbidden, Invalid
from app.models import is_id


class Scope(StrEnum):
    READ = "workspace:read"
    WRITE = "workspace:write"
    EXECUTE = "workspace:execute"
    REVIEW = "workspace:review"
    ADMIN = "sessions:workspace:admin"
    AI = "ai:answer"
    AI_ALL = "ai:*"
    FIRST_PARTY = "first_party"
    KEYS = "keys:manage"
    AUDIT = "audit:read"
    ALL = "*"


_AI = frozenset({Scope.AI, Scope.AI_ALL, Scope.FIRST_PARTY})


def implied(scopes: Collection[str]) -> frozenset[str]:
    if Scope.ALL in scopes:
        return frozenset(Scope)
    return frozenset(scopes) | (frozenset() if _AI.isdisjoint(scopes) else _AI)


@dataclass(frozen=True)
class Key:
    """A key that was valid a moment ago. `id` is None for the operator, who needs none."""

    id: str | None
    tenant_ids: tuple[str, ...]
    scopes: frozenset[str]
    workspace_ids: frozenset[str] | None = None
    expires_at: datetime | None = None

    def acting_for(self, tenant_id: str | None) -> "Caller":
        if tenant_id is None:
            if len(self.tenant_ids) > 1:
                message = "This key has several tenants. Name one in the X-Olivares-Tenant header."
                raise Invalid(message, "tenant_required")
            return Caller(self, self.tenant_ids[0], self.scopes)
        if not is_id(tenant_id := tenant_id.strip().lower()):
            raise Invalid("X-Olivares-Tenant must be a tenant's id, a UUID.", "invalid_tenant")
        if tenant_id not in self.tenant_ids:
            raise Forbidden("This key does not belong to that tenant.", "tenant_forbidden")
        return Caller(self, tenant_id, self.scopes)


@dataclass(frozen=True)
class Caller:
    key: Key
    tenant_id: str
    scopes: frozenset[str]  # the key's, with all that they imply, or fewer

    def require(self, scope: Scope) -> None:
        self.require_any((scope,))

    def require_any(self, scopes: Collection[Scope]) -> None:
        if scopes and self.scopes.isdisjoint(scopes):
            needed = " or ".join(scopes)
            raise Forbidden(f"This needs a key with the scope {needed}.", "missing_scope")

    def require_whole_tenant(self) -> None:
        if self.key.workspace_ids is not None:
            message = "A key narrowed to some workspaces cannot create, attach or change any."
            raise Forbidden(message, "key_narrowed")

    def reaches(self, workspace_id: str) -> bool:
        return self.key.workspace_ids is None or workspace_id in self.key.workspace_ids


def operator(*tenant_ids: str) -> Caller:
    """The operator's commands and the service's own chores, acting for the first tenant."""
    return Key(None, tenant_ids, implied([Scope.ALL])).acting_for(tenant_ids[0])
