"""Database access. The tenant is bound here and nowhere else."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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


class RegistryUnavailable(Unavailable):
    code = "registry_unavailable"

    def __init__(self) -> None:
        super().__init__("The database is down, full or refusing. Try again shortly.")


class ConnectionLost(RegistryUnavailable):
    """As when the server has restarted since it was pooled. A read is then tried once more."""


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


def _bound(tenant: str | None, statement: str) -> str:
    if tenant is None:
        return statement
    if not is_id(tenant):
        raise ValueError("not a tenant's id")
    # Sent with the statement and local to its transaction: a pooled connection keeps nothing.
    return f"SET LOCAL paddock.tenant = '{tenant}'; {statement}"


def _bind_tenant(
    connection: Connection, _cursor: object, statement: str, parameters: Any, *_: object
) -> tuple[str, Any]:
    return _bound(connection.info.get("tenant"), statement), parameters


@contextmanager
def _connection(tenant: str | None) -> Iterator[Connection]:
    try:
        with engine().connect() as connection:
            info = connection.info
            info["tenant"] = tenant
            try:
                yield connection
            finally:
                info["tenant"] = None
    except (exc.IntegrityError, exc.DataError):
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        lost = getattr(error, "connection_invalidated", False)
        raise (ConnectionLost if lost else RegistryUnavailable)() from error


def writing() -> AbstractContextManager[object]:
    return _sqlite_writer if engine().name == "sqlite" else nullcontext()


def read(
    tenant: str | None, query: Executable, parameters: Mapping[str, Any] | None = None
) -> Sequence[Row]:
    """`tenant` is None for the tables that are read before one is known."""
    with suppress(ConnectionLost), _connection(tenant) as connection:
        return connection.execute(query, parameters).all()
    with _connection(tenant) as connection:
        return connection.execute(query, parameters).all()


def write(
    tenant: str | None, statement: Executable, parameters: Mapping[str, Any] | None = None
) -> int:
    """One statement, which outlasts a crash of any process. Returns the rows that it changed."""
    with writing(), _connection(tenant) as connection:
        return connection.execute(statement, parameters).rowcount


@contextmanager
def transaction(tenant: str | None) -> Iterator[Connection]:
    """All or nothing, and it outlasts a power cut. Within it, use only this connection."""
    with writing(), _connection(tenant) as connection:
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


def on_driver(tenant: str | None, sql: str, values: Any) -> list[list[Any]]:
    """For `app.prepared`: compiled SQL, straight on a pooled connection of the driver's."""
    made = engine()
    failures = (made.dialect.loaded_dbapi.Error, exc.TimeoutError)
    try:
        connection = made.raw_connection()
    except failures as error:
        raise RegistryUnavailable() from error
    try:
        cursor = connection.cursor()
        cursor.execute(sql if made.name == "sqlite" else _bound(tenant, sql), values)
        return [list(row) for row in cursor.fetchall()] if cursor.description else []
    except failures as error:
        if not getattr(connection.driver_connection, "closed", False):
            raise RegistryUnavailable() from error
        connection.invalidate()
        made.dispose()  # The pool's other connections are as dead.
        raise ConnectionLost() from error
    finally:
        connection.close()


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
