"""Acting on the registry directly, as the operator."""

from typing import Any

import click
from marshmallow import Schema, ValidationError

from app import schema_version
from app.auth.caller import Caller, operator
from app.errors import invalid_fields
from app.tenants import service as tenants
from scripts.terminal import use_local_settings

tenant_option = click.option("--tenant", required=True, help="The tenant's name or id.")


def connect() -> None:
    use_local_settings()
    schema_version.check()


def acting_for(*names: str) -> Caller:
    connect()
    return operator(*dict.fromkeys(tenants.find(name).id for name in names))


def validated(schema: Schema, **options: Any) -> Any:
    """Options pass the same schema as the API's fields."""
    try:
        return schema.load({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise invalid_fields(error.messages) from error
