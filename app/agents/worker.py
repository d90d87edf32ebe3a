"""Carrying out runs as DBOS workflows."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_errors

from app.agents import queue
from app.agents.config import WorkerSettings
from app.agents.leg import Leg
from app.agents.presence import MISSED_BEATS, Presence
from app.config import settings
from app.errors import Unavailable
from sandboxd import logs
from sandboxd.host import ConfigurationError, from_environment

log = logging.getLogger(__name__)

_GRACE_SECONDS = 3
_FORGET_AT_ONCE = 500

_stopping = threading.Event()
_legs: set[Leg] = set()


@DBOS.step(name="advance")
def _advance(leg: Leg) -> bool:
    """One reply of the model, and its calls. The run's own steps are the finer record."""
    while not _stopping.is_set():
        if not (goes_on := leg.advance()) or leg.between_replies:
            return goes_on
    threading.Event().wait()  # The process is about to end, and another will go on from here.
    return True


@DBOS.workflow(name=queue.WORKFLOW)
def _carry_out(tenant_id: str, run_id: str, number: int) -> None:
    logs.request_id.set(run_id)
    _legs.add(leg := Leg(tenant_id, run_id, number))
    crowded = len(_legs) > 1
    try:
        while _advance(leg):
            crowded = crowded or len(_legs) > 1
    finally:
        _legs.discard(leg)
    if crowded:
        threading.Timer(0.02, _wake).start()  # By then DBOS counts our place as free.


def _wake() -> None:
    DBOS.wake_queue(queue.QUEUE)


class Worker:
    def __init__(self) -> None:
        self._settings = from_environment(WorkerSettings)
        self._presence = Presence()

    def start(self) -> None:
        self._presence.beat()
        DBOS(
            config={
                "name": queue.APPLICATION,
                "system_database_url": queue.dbos_url(settings().database_url),
                "application_version": queue.VERSION,
                "executor_id": self._presence.id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
                "sys_db_pool_size": 10,
                # We use no messages and no schedules, so looking for them is only idle load.
                "notification_listener_polling_interval_sec": 60,
                "scheduler_polling_interval_sec": 3600,
            }
        )
        DBOS.logger.handlers.clear()
        DBOS.logger.propagate = True
        try:
            DBOS.launch()
        except dbos_errors.DBOSInitializationError as error:
            message = "The workflow tables are missing or out of date. Run `paddock migrate`."
            raise ConfigurationError(message) from error
        DBOS.register_queue(
            queue.QUEUE,
            worker_concurrency=self._settings.runs,
            partition_worker_concurrency=min(self._settings.runs, self._settings.runs_per_tenant),
        )
        threading.Thread(target=queue.listen, args=(_wake,), daemon=True).start()
        _repeat(self._settings.timeout / MISSED_BEATS, self._keep_watch)
        _repeat(60, _forget_finished)

    def stop(self) -> None:
        """The caller must end the process next. A command that is nearly done may finish."""
        _stopping.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(leg.in_tool for leg in list(_legs)) and time.monotonic() < deadline:
            time.sleep(0.02)
        with suppress(Unavailable):
            self._presence.leave()

    def _keep_watch(self) -> None:
        self._presence.beat()
        self._presence.bury_the_dead(_take_over)


def _repeat(seconds: float, chore: Callable[[], None]) -> None:
    def loop() -> None:
        while not _stopping.is_set():
            try:
                chore()
            except Exception as error:
                log.warning("%s failed: %s", chore.__name__, type(error).__name__)
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()


def _workflow_ids(**which: Any) -> list[str]:
    found = DBOS.list_workflows(**which, load_input=False, load_output=False)
    return [workflow.workflow_id for workflow in found]


def _take_over(worker_id: str) -> None:
    if orphans := _workflow_ids(executor_id=worker_id, status="PENDING"):
        log.warning("worker %s is gone; its %d runs are queued again", worker_id, len(orphans))
        DBOS.resume_workflows(orphans)
        _wake()


def _forget_finished() -> None:
    while finished := _workflow_ids(status="SUCCESS", limit=_FORGET_AT_ONCE):
        DBOS.delete_workflows(finished)
