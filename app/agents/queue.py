"""Handing a run to the workers. DBOS is slow to import, so that waits for a use."""

import hashlib
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from app import db
from app.config import settings

if TYPE_CHECKING:
    from dbos import DBOSClient

APPLICATION = "paddock"
QUEUE = "runs"
WORKFLOW = "leg"
# A worker takes only workflows of its own version. This one outlasts upgrades: the workflow is
# one loop over one step, and that step finds in our tables what comes next.
VERSION = "1"
_CHANNEL = "paddock_runs"


def dbos_url(text: str) -> str:
    url = db.parse_url(text)
    return url.set(drivername=url.get_backend_name()).render_as_string(hide_password=False)


@cache
def client() -> "DBOSClient":
    from dbos import DBOSClient, DBOSPortableJSONSerializer

    return DBOSClient(
        system_database_url=dbos_url(settings().database_url),
        serializer=DBOSPortableJSONSerializer(),  # The default is pickle, which can hold code.
        application_name=APPLICATION,
        lazy=True,  # It only ever uses the connections that we bring.
    )


def add(connection: sa.Connection, tenant_id: str, run_id: str, leg: int) -> None:
    """Within the transaction that makes the run ready. These ids are all that DBOS learns."""
    client().enqueue_in_transaction(
        connection,
        {
            "workflow_name": WORKFLOW,
            "workflow_id": f"{run_id}:{leg}",
            "queue_name": QUEUE,
            "queue_partition_key": tenant_id,
            "app_version": VERSION,
        },
        tenant_id,
        run_id,
        leg,
    )
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {_CHANNEL}")


def ring() -> None:
    """After that transaction. A ring only spares the wait for a worker's next poll."""
    if db.engine().name == "sqlite":
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bell, suppress(OSError):
            bell.sendto(b"!", socket.MSG_DONTWAIT, _bell_address())


def listen(wake: Callable[[], None]) -> None:
    """Call `wake` at every ring, for ever."""
    engine = db.engine()
    while True:
        with suppress(OSError, sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error):
            (_listen_to_bell if engine.name == "sqlite" else _listen_to_channel)(wake)
        time.sleep(1)


def _bell_address() -> str:
    return f"\0paddock-{hashlib.sha256(settings().database_url.encode()).hexdigest()}"


def _listen_to_bell(wake: Callable[[], None]) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bell:
        bell.bind(_bell_address())
        while True:
            bell.recv(1)
            wake()


def _listen_to_channel(wake: Callable[[], None]) -> None:
    with db.engine().connect() as connection:
        driver = connection.connection.driver_connection
        assert driver
        try:
            connection.exec_driver_sql(f"LISTEN {_CHANNEL}")
            while select.select([driver], [], []):
                driver.poll()
                driver.notifies.clear()
                wake()
        finally:
            connection.invalidate()
