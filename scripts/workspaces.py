"""python -m scripts.workspaces, which is also `paddock workspaces`."""

from functools import partial
from typing import get_args

import click

from app.errors import NotFound
from app.models import is_id
from app.tenants import service as tenants
from app.workspaces import policy, registry, service
from app.workspaces.schemas import WorkspaceChangeSchema, WorkspaceSchema
from sandboxd.protocol.commands import Isolation, MountMode
from scripts.operating import acting_for, connect, tenant_option, validated
from scripts.terminal import Group, every_item, show
from scripts.workspace_archives import export, import_, workspace_option


@click.group(cls=Group)
def command() -> None:
    """Create, list, fill, save, revoke and purge workspaces."""


command.add_command(import_)
command.add_command(export)


@command.command()
@tenant_option
@click.option("--label", required=True, help="What people see.")
@click.option("--allow-execute", is_flag=True, help="Let commands run in it.")
@click.option(
    "--isolation", type=click.Choice(get_args(Isolation)), help="[default: WORKSPACE_ISOLATION]"
)
@click.option(
    "--mount-mode", type=click.Choice(get_args(MountMode)), default="rw", show_default=True
)
def create(tenant: str, **options: object) -> None:
    """Create a managed workspace, and its tenant if the name is new."""
    given = validated(WorkspaceChangeSchema(), **options)
    if "name" not in given:
        raise click.BadParameter("it cannot be blank.", param_hint="--label")
    connect()
    policy.check_together(service.defaults_for(None) | given)  # Before a tenant is made for it.
    try:
        tenants.find(tenant)
    except NotFound:
        if is_id(tenant.lower()):
            raise
        click.echo(f"Made the tenant {tenant} ({tenants.create(tenant).id}).", err=True)
    workspace = service.create(acting_for(tenant), given)
    show(WorkspaceSchema(only=("workspace_id", "label", "execution_enabled")).dump(workspace))


@command.command("list")
@tenant_option
@click.option("--revoked", is_flag=True, help="List the revoked ones, which can be purged.")
def list_workspaces(tenant: str, revoked: bool) -> None:
    """List a tenant's workspaces."""
    caller = acting_for(tenant)
    found = (
        service.list_revoked(caller) if revoked else every_item(partial(registry.list_page, caller))
    )
    show({"items": WorkspaceSchema(many=True).dump(list(found))})


@command.command()
@tenant_option
@workspace_option
def revoke(tenant: str, workspace_id: str) -> None:
    """Close a workspace to every key. Its files stay."""
    service.revoke(registry.lookup(acting_for(tenant), workspace_id))
    show({"workspace_id": workspace_id, "revoked": True})


@command.command()
@tenant_option
@workspace_option
def purge(tenant: str, workspace_id: str) -> None:
    """Delete a revoked workspace's files and snapshots for good. An attached folder stays."""
    service.purge(acting_for(tenant), workspace_id)
    show({"workspace_id": workspace_id, "purged": True})


if __name__ == "__main__":
    command()
