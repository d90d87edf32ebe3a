"""Bringing the database's tables up to date, and checking that they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import migrations
from app import db
from app.agents import queue
from app.answers.config import model_settings
from app.config import settings
from sandboxd.host import ConfigurationError


def _config() -> Config:
    config = Config()
    config.set_main_option(
        "script_location", str(Path(migrations.__file__).parent).replace("%", "%%")
    )
    return config


def newest() -> str | None:
    return ScriptDirectory.from_config(_config()).get_current_head()


@contextmanager
def _connected(url: str) -> Iterator[sa.Connection]:
    try:
        with sa.create_engine(db.parse_url(url), poolclass=sa.NullPool).begin() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        raise ConfigurationError(f"The database refused: {str(error.orig).strip()}") from error


def current() -> str | None:
    with _connected(settings().database_url) as connection:
        return MigrationContext.configure(connection).get_current_revision()


def migrate(with_workflows: bool = False) -> None:
    """DBOS's tables are slow to make, so unless asked for they wait until there is a model."""
    url = settings().admin_database_url or settings().database_url
    with _connected(url) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver begins none for DDL.
        else:
            # A role that the policies bind now gets an error, where it would have seen no rows.
            connection.exec_driver_sql("SET LOCAL row_security = off")
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('paddock.migrate'))")
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    if with_workflows or model_settings().configured:
        from dbos import DBOS

        DBOS.migrate(queue.dbos_url(url))


def check() -> None:
    if (found := current()) != newest():
        raise ConfigurationError(
            f"The database is at revision {found}, and this version of Paddock needs {newest()}. "
            "Run `paddock migrate` with the newest version installed."
        )
