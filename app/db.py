"""Database access. The tenant is bound here and nowhere else."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine, Executable, event, exc

from app.config import settings
from app.errors import Unavailable
from app.models import is_id
from sandboxd.host import ConfigurationError

Row = Any  # A row's columns are attributes that no type checker can see.

# SQLite's own wait for its one writer is a sleep of milliseconds; this one wakes at once.
_sqlite_writer = threading.RLock()


def parse_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (exc.ArgumentError, ValueError):
        url = sa.URL.create("")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg2")  # The bare name would mean psycopg 3.
    if url.get_backend_name() != "sqlite" or not (url.database or "").startswith("/"):
        raise ConfigurationError("DATABASE_URL must be postgresql://… or sqlite:////absolute/path.")
    return url


@cache
def engine_for(url_text: str) -> Engine:
    url = parse_url(url_text)
    sqlite = url.get_backend_name() == "sqlite"
    made = sa.create_engine(
        url,
        # A lone statement is its own transaction, and so costs one round trip.
        isolation_level="AUTOCOMMIT",
        pool_reset_on_return=None,
        pool_use_lifo=True,
        pool_size=20,
        max_overflow=0,
        hide_parameters=True,
        connect_args={"timeout": 30} if sqlite else {"connect_timeout": 3},
    )
    if sqlite:
        event.listen(made, "connect", _set_up_sqlite)
    else:
        event.listen(made, "before_cursor_execute", _bind_tenant, retval=True)
    return made


def engine() -> Engine:
    return engine_for(settings().database_url)


def _set_up_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _bind_tenant(
    connection: Connection, _cursor: object, statement: str, parameters: Any, *_: object
) -> tuple[str, Any]:
    # Sent with the statement and local to its transaction: a pooled connection keeps nothing.
    if tenant := connection.info.get("tenant"):
        statement = f"SET LOCAL paddock.tenant = '{tenant}'; {statement}"
    return statement, parameters


@contextmanager
def _connection(tenant: str | None) -> Iterator[Connection]:
    if tenant is not None and not is_id(tenant):
        raise ValueError("not a tenant's id")
    try:
        with engine().connect() as connection:
            info = connection.info
            info["tenant"] = tenant
            try:
                yield connection
            finally:
                info["tenant"] = None
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        message = "The database did not answer, or is full. Try again shortly."
        raise Unavailable(message, "registry_unavailable") from error


def _writing() -> AbstractContextManager[object]:
    return _sqlite_writer if engine().name == "sqlite" else nullcontext()


def read(
    tenant: str | None, query: Executable, parameters: Mapping[str, Any] | None = None
) -> Sequence[Row]:
    """`tenant` is None for the tables that are read before one is known."""
    with _connection(tenant) as connection:
        try:
            return connection.execute(query, parameters).all()
        except exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
    # The server has restarted since this connection was pooled.
    with _connection(tenant) as connection:
        return connection.execute(query, parameters).all()


def write(
    tenant: str | None, statement: Executable, parameters: Mapping[str, Any] | None = None
) -> int:
    """One statement, which outlasts a crash of any process. Returns the rows that it changed."""
    with _writing(), _connection(tenant) as connection:
        return connection.execute(statement, parameters).rowcount


@contextmanager
def transaction(tenant: str | None) -> Iterator[Connection]:
    """All or nothing, and it outlasts a power cut. Within it, use only this connection."""
    with _writing(), _connection(tenant) as connection:
        sqlite = connection.dialect.name == "sqlite"
        run = connection.exec_driver_sql
        if sqlite:
            run("PRAGMA synchronous=FULL")
        try:
            run("BEGIN IMMEDIATE" if sqlite else "BEGIN")
            yield connection
            run("COMMIT")
        except BaseException:
            connection.invalidate()  # Closing rolls back, whatever state the failure left.
            raise
        if sqlite:
            run("PRAGMA synchronous=NORMAL")


def check_role() -> None:
    """Row-level security binds neither a superuser nor a BYPASSRLS role."""
    if engine().name != "postgresql":
        return
    query = sa.text("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user")
    if read(None, query)[0][0]:
        raise ConfigurationError(
            "DATABASE_URL names a superuser or a BYPASSRLS role, which row-level security does not "
            "bind. Use a restricted role: conf/roles.sql makes one."
        )
