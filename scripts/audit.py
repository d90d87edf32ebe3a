"""paddock audit"""

from functools import partial
from itertools import islice

import click

from app.audit import service
from app.audit.actions import Action, Outcome
from app.audit.schemas import AuditEventSchema, AuditQuery
from scripts.operating import acting_for, tenant_option, validated
from scripts.terminal import every_item, show


@click.command()
@tenant_option
@click.option("--workspace-id")
@click.option("--key-id")
@click.option("--action", type=click.Choice([action.value for action in Action]), metavar="ACTION")
@click.option("--outcome", type=click.Choice([outcome.value for outcome in Outcome]))
@click.option("--since", help="An ISO 8601 time.")
@click.option("--until", help="An ISO 8601 time.")
@click.option("--limit", type=click.IntRange(1), help="[default: all]")
def command(tenant: str, limit: int | None, **options: object) -> None:
    """Print a tenant's audit log, newest first, one JSON object a line."""
    filters = validated(AuditQuery(exclude=("limit", "cursor")), **options)
    events = every_item(partial(service.list_page, acting_for(tenant), **filters))
    schema = AuditEventSchema()
    for event in islice(events, limit):
        show(schema.dump(event))
