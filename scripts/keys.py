"""paddock keys"""

from functools import partial

import click

from app.auth import keys, service
from app.auth.caller import Scope
from app.auth.schemas import KeySchema, NewKeySchema
from app.errors import NotFound, Unauthorized
from scripts.operating import acting_for, connect, tenant_option, validated
from scripts.terminal import every_item, show


@click.group()
def command() -> None:
    """Issue, list and revoke keys."""


@command.command()
@click.option("--tenant", "tenants", multiple=True, required=True, help="A name or id. May repeat.")
@click.option(
    "--scope", "scopes", multiple=True, required=True, type=click.Choice([s.value for s in Scope])
)
@click.option("--label", default="operator's key", show_default=True)
@click.option(
    "--workspace-id", "workspace_ids", multiple=True, help="Reach only these. May repeat."
)
@click.option("--expires-at", help="An ISO 8601 time, in UTC unless it names a zone.")
def create(tenants: tuple[str, ...], workspace_ids: tuple[str, ...], **options: object) -> None:
    """Issue a key. It is shown this once."""
    given = validated(NewKeySchema(), workspace_ids=workspace_ids or None, **options)
    show(service.issue(acting_for(*tenants), **given))


@command.command("list")
@tenant_option
def list_keys(tenant: str) -> None:
    """List a tenant's keys."""
    found = every_item(partial(service.list_page, acting_for(tenant)))
    show({"items": KeySchema(many=True).dump(list(found))})


@command.command()
@click.option("--key-id", required=True)
@click.option("--tenant", help="Refuse unless the key is this tenant's.")
def revoke(key_id: str, tenant: str | None) -> None:
    """Revoke a key for all its tenants, at once."""
    connect()
    try:
        tenant = tenant or keys.by_id(key_id).tenant_ids[0]
    except Unauthorized:
        raise NotFound("No valid key has that id. `paddock keys list` shows them.") from None
    service.revoke(acting_for(tenant), key_id)
    show({"key_id": key_id, "revoked": True})
