"""paddock migrate"""

import click

from app import schema_version
from scripts.terminal import show, use_local_settings


@click.command()
def command() -> None:
    """Bring the database up to date, as PADDOCK_ADMIN_DATABASE_URL's role if that is set."""
    use_local_settings()
    schema_version.migrate(with_workflows=True)
    show({"revision": schema_version.newest()})
