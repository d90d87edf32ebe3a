"""paddock tenants"""

import click

from app.auth.schemas import TenantSchema
from app.tenants import roots, service
from scripts.operating import acting_for, connect
from scripts.terminal import show


@click.group()
def command() -> None:
    """Create and list tenants, and say where each may attach folders."""


@command.command()
@click.argument("name")
def create(name: str) -> None:
    """Create a tenant."""
    connect()
    show(TenantSchema().dump(service.create(name)))


@command.command("list")
def list_tenants() -> None:
    """List the tenants and their allowed roots."""
    connect()
    items = {t.id: TenantSchema().dump(t) | {"allowed_roots": []} for t in service.listed()}
    for root in roots.everyones():
        items[root.tenant_id]["allowed_roots"].append(root.path)
    show({"items": list(items.values())})


@command.command("allow-root")
@click.argument("tenant")
@click.argument("path")
def allow_root(tenant: str, path: str) -> None:
    """Let TENANT attach folders under PATH. Two tenants' roots never overlap."""
    tenant_id = acting_for(tenant).tenant_id
    show({"tenant_id": tenant_id, "allowed_root": roots.allow(tenant_id, path)})


@command.command("remove-root")
@click.argument("tenant")
@click.argument("path")
def remove_root(tenant: str, path: str) -> None:
    """Take PATH back from TENANT, once no workspace of theirs uses it."""
    tenant_id = acting_for(tenant).tenant_id
    show({"tenant_id": tenant_id, "removed_root": roots.remove(tenant_id, path)})
