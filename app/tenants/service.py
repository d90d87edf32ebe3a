"""Making and finding tenants."""

from collections.abc import Collection, Sequence

from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from app import db
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import operator
from app.errors import Conflict, Invalid, NotFound
from app.fields import is_plain
from app.models import is_id, new_id, now
from app.tenants.models import Tenant


def create(name: str) -> db.Row:
    name, tenant_id = name.strip(), new_id()
    if not 0 < len(name) <= 255 or not is_plain(name) or is_id(name.lower()):
        raise Invalid("A tenant's name is 1 to 255 printable characters, and is not a UUID.")
    try:
        with db.transaction(tenant_id) as connection:
            connection.execute(insert(Tenant), {"id": tenant_id, "name": name, "created_at": now()})
            audit.record(operator(tenant_id), Action.TENANT_CREATE, within=connection)
    except IntegrityError as error:
        raise Conflict(f"A tenant named {name} exists already.") from error
    return find(tenant_id)


def find(name_or_id: str) -> db.Row:
    text = name_or_id.strip()
    match = Tenant.id == text.lower() if is_id(text.lower()) else Tenant.name == text
    if is_plain(text) and (found := db.read(None, select(Tenant).where(match))):
        return found[0]
    raise NotFound(f"No tenant is called {text!r}. `paddock tenants list` shows them.")


def listed(ids: Collection[str] | None = None) -> Sequence[db.Row]:
    query = select(Tenant).order_by(Tenant.name)
    return db.read(None, query if ids is None else query.where(Tenant.id.in_(ids)))


def require_setup() -> None:
    if not db.read(None, select(Tenant.id).limit(1)):
        message = "No tenant exists yet. The operator makes one with `paddock tenants create NAME`."
        raise Conflict(message, "setup_required")
