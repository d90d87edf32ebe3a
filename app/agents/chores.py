"""Deleting old runs, where the operator has asked for that."""

from datetime import timedelta

from sqlalchemy import delete, select

from app import db
from app.agents.config import RetentionSettings
from app.agents.models import ACTIVE, Run
from app.models import now
from app.tenants import service as tenants
from sandboxd.host import from_environment

_DAYS = from_environment(RetentionSettings).days
_FAMILIES_AT_ONCE = 10  # Their steps go with them, and SQLite has one writer.


def prune(tenant_id: str, days: int) -> None:
    """A delegated run goes with its root, which always ends last."""
    own = Run.tenant_id == tenant_id
    ended = (Run.status.not_in(ACTIVE), Run.updated_at < now() - timedelta(days=days))
    roots = select(Run.id).where(own, Run.parent_id.is_(None), *ended).limit(_FAMILIES_AT_ONCE)
    while True:
        with db.transaction(tenant_id) as connection:
            # This is the family's lock: a run that is resumed meanwhile is judged again, and stays.
            # Not as a subquery, which PostgreSQL may run again after it has deleted the root.
            if not (found := connection.scalars(roots.with_for_update()).all()):
                return
            connection.execute(delete(Run).where(own, Run.root_id.in_(found)))


def prune_runs() -> None:
    if _DAYS:
        for tenant in tenants.listed():
            prune(tenant.id, _DAYS)


CHORES = [(3600, prune_runs)]
