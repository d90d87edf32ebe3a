"""The state of this host, read when it is asked for."""

import shutil
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector
from sqlalchemy import literal, select

from app import db, sandbox
from app.config import settings
from app.errors import ApiError
from sandboxd.protocol.commands import Abilities, Probe


class HostGauges(Collector):
    def collect(self) -> Iterator[Gauge]:
        disk = shutil.disk_usage(settings().storage_root)
        yield Gauge("paddock_storage_free_bytes", "Free space under the storage root", disk.free)
        yield Gauge("paddock_storage_size_bytes", "The size of its file system", disk.total)
        yield Gauge("paddock_database_up", "Whether the database answers", _database_answers())
        state = _sandboxd_state()
        yield Gauge("paddock_sandboxd_up", "Whether sandboxd answers", state is not None)
        if state:
            yield Gauge("paddock_running_commands", "One-shot commands", state.running_commands)
            yield Gauge("paddock_sessions", "Live sessions", state.sessions)
            yield Gauge("paddock_idle_cells", "Warm cells in the pool", state.idle_cells)


def _database_answers() -> bool:
    try:
        return bool(db.read(None, select(literal(1))))
    except ApiError:
        return False


def _sandboxd_state() -> Abilities | None:
    try:
        return sandbox.call(Probe(), Abilities)
    except ApiError:
        return None
