"""The host folders under which a tenant may attach. Two tenants' never overlap."""

import os
from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from app import db
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import operator
from app.errors import Conflict, Invalid, NotFound
from app.fields import is_plain
from app.tenants.models import AllowedRoot
from app.workspaces.models import WorkspaceResource
from sandboxd import paths


def everyones() -> Sequence[db.Row]:
    return db.read(None, select(AllowedRoot).order_by(AllowedRoot.path))


def locked(connection: Connection) -> Sequence[db.Row]:
    """All roots, which then cannot change until the transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('paddock.roots'))")
    return connection.execute(select(AllowedRoot)).all()


def allow(tenant_id: str, given: str) -> str:
    path = os.path.realpath(given)
    if not os.path.isdir(path) or not is_plain(path):
        raise Invalid(f"{given!r} is not a directory with a printable name.")
    with db.transaction(tenant_id) as connection:
        roots = locked(connection)
        if taken := paths.first_overlap(path, (r.path for r in roots if r.tenant_id != tenant_id)):
            raise Conflict(
                f"{path} overlaps {taken}, another tenant's root. Remove that one first."
            )
        if path not in (root.path for root in roots):
            audit.record(operator(tenant_id), Action.ROOT_ALLOW, within=connection)
            connection.execute(insert(AllowedRoot), {"path": path, "tenant_id": tenant_id})
    return path


def remove(tenant_id: str, given: str) -> str:
    with db.transaction(tenant_id) as connection:
        own = {root.path for root in locked(connection) if root.tenant_id == tenant_id}
        path = given if given in own else os.path.realpath(given)
        if path not in own:
            raise NotFound(f"{path} is not one of this tenant's roots.")
        # Otherwise the root could go to another tenant while this one still reaches into it.
        table = WorkspaceResource
        enabled = select(table.id, table.root_path, table.read_only_folders).where(
            table.tenant_id == tenant_id, table.revoked_at.is_(None)
        )
        for workspace_id, root, folders in connection.execute(enabled).all():
            for folder in filter(None, [root, *folders]):
                if not any(paths.within(folder, kept) for kept in own - {path}):
                    raise Conflict(f"Workspace {workspace_id} uses {folder}. Revoke it first.")
        audit.record(operator(tenant_id), Action.ROOT_REMOVE, within=connection)
        connection.execute(delete(AllowedRoot).where(AllowedRoot.path == path))
    return path
