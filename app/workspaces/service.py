"""Creating, attaching, changing and revoking workspaces."""

import os
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app import db
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Caller, Scope
from app.config import settings
from app.errors import Conflict, Invalid, NoSpace
from app.files.beneath import closing
from app.files.removal import remove_tree
from app.models import is_id, new_id, now
from app.tenants import roots
from app.workspaces import folders, host_folders, policy, registry
from app.workspaces.models import WorkspaceResource as Table
from app.workspaces.workspace import Workspace
from sandboxd import paths

_SHOWS_FOLDERS = {"root_path", "read_only_folders", "isolation", "allow_execute"}


def create(caller: Caller, given: dict[str, Any]) -> Workspace:
    _require_admin(caller)
    workspace_id = new_id()
    root, defaults = folders.managed(workspace_id), defaults_for(None)
    values = defaults | policy.columns(caller, root, given, defaults, defaults["isolation"])
    try:
        os.mkdir(root, 0o700)
    except OSError as error:
        raise NoSpace(f"The workspace's folder could not be made: {error.strerror}.") from error
    try:
        storage = os.open(settings().storage_root, os.O_DIRECTORY)
        os.fsync(storage)
        os.close(storage)
        _register(caller, workspace_id, Action.WORKSPACE_CREATE, values)
    except BaseException:
        os.rmdir(root)
        raise
    return registry.lookup(caller, workspace_id)


def attach(caller: Caller, root_path: str, **given: Any) -> Workspace:
    _require_admin(caller)
    root = host_folders.resolve(caller, "root_path", root_path)
    defaults = defaults_for(root.path)
    values = defaults | policy.columns(caller, root.path, given, defaults, defaults["isolation"])
    values |= {"root_path": root.path, "root_identity": root.identity}
    host_folders.refuse_sockets(_host_folders(values), values["isolation"])
    workspace_id = new_id()
    _register(caller, workspace_id, Action.WORKSPACE_ATTACH, values)
    return registry.lookup(caller, workspace_id)


def change(workspace: Workspace, given: dict[str, Any]) -> Workspace:
    caller = workspace.caller
    _require_admin(caller)
    defaults = defaults_for(workspace.root_path)
    if not workspace.root_path:
        defaults |= {"name": workspace.name, "isolation": workspace.isolation}
    root = workspace.root_path or folders.managed(workspace.id)
    changed = policy.columns(caller, root, given, defaults, workspace.isolation)
    isolation = changed.get("isolation", workspace.isolation)
    if not workspace.root_path and isolation != workspace.isolation:
        raise Invalid("isolation: A managed workspace's is the operator's choice, and stays.")
    if not _SHOWS_FOLDERS.isdisjoint(changed):
        shown = {"root_path": workspace.root_path, "read_only_folders": workspace.read_only_folders}
        host_folders.refuse_sockets(_host_folders(shown | changed), isolation)
    this = _row(caller, workspace.id)
    with db.transaction(caller.tenant_id) as connection:
        # Judged as it is now: two changes that are each valid may not be so together.
        stored = connection.execute(select(Table).where(*this).with_for_update()).one()
        policy.check_together(stored._asdict() | changed)
        _confirm_roots(connection, caller, changed)
        audit.record(
            caller, Action.WORKSPACE_UPDATE, workspace.id, within=connection, fields=[*changed]
        )
        if changed:
            connection.execute(update(Table).where(*this).values(changed))
    return registry.lookup(caller, workspace.id)


def revoke(workspace: Workspace) -> None:
    """The files stay."""
    caller = workspace.caller
    _require_admin(caller)
    with db.transaction(caller.tenant_id) as connection:
        audit.record(caller, Action.WORKSPACE_REVOKE, workspace.id, within=connection)
        connection.execute(
            update(Table).where(*_row(caller, workspace.id)).values(revoked_at=now())
        )


def list_revoked(caller: Caller) -> list[db.Row]:
    _require_admin(caller)
    query = select(Table).where(Table.tenant_id == caller.tenant_id, Table.revoked_at.is_not(None))
    return list(db.read(caller.tenant_id, query.order_by(Table.id)))


def purge(caller: Caller, workspace_id: str) -> None:
    """Delete all that the service keeps of a revoked workspace. An attached folder is not ours."""
    _require_admin(caller)
    this = _row(caller, workspace_id)
    found = (
        db.read(caller.tenant_id, select(Table.revoked_at).where(*this))
        if is_id(workspace_id)
        else ()
    )
    if not found:
        raise registry.not_found()
    if not found[0].revoked_at:
        raise Conflict("Only a revoked workspace can be purged. Revoke it first.")
    audit.record(caller, Action.WORKSPACE_PURGE, workspace_id)
    for folder in folders.everything(workspace_id):
        with closing(paths.open_host(os.path.dirname(folder))) as parent:
            remove_tree(parent, workspace_id)
    db.write(caller.tenant_id, delete(Table).where(*this))


def _require_admin(caller: Caller) -> None:
    caller.require(Scope.ADMIN)
    caller.require_whole_tenant()


def defaults_for(root_path: str | None) -> dict[str, Any]:
    if root_path:
        own = {"name": os.path.basename(root_path), "isolation": "native", "allow_execute": True}
    else:
        own = {"name": "workspace", "isolation": settings().isolation, "allow_execute": False}
    return policy.DEFAULTS | own


def _row(caller: Caller, workspace_id: str) -> tuple[Any, ...]:
    return Table.tenant_id == caller.tenant_id, Table.id == workspace_id


def _host_folders(values: dict[str, Any]) -> list[str]:
    return [*filter(None, [values.get("root_path"), *values.get("read_only_folders", ())])]


def _confirm_roots(connection: Connection, caller: Caller, values: dict[str, Any]) -> None:
    # Again, under the lock: the operator may have given a root to another tenant meanwhile.
    if named := _host_folders(values):
        host_folders.require_allowed(caller, named, roots.locked(connection))


def _register(caller: Caller, workspace_id: str, action: Action, values: dict[str, Any]) -> None:
    row = values | {"id": workspace_id, "tenant_id": caller.tenant_id, "created_at": now()}
    with db.transaction(caller.tenant_id) as connection:
        _confirm_roots(connection, caller, values)
        audit.record(
            caller, action, workspace_id, within=connection, mount_mode=values["mount_mode"]
        )
        connection.execute(insert(Table), row)
