"""paddock worker"""

import logging
import os
from collections.abc import Callable

import click
from gunicorn.systemd import sd_notify

from sandboxd import logs, stopping
from scripts.terminal import use_local_settings

log = logging.getLogger(__name__)


@click.command()
def command() -> None:
    """Carry out agent runs, until SIGTERM or Ctrl-C."""
    use_local_settings()
    logs.set_up()
    # Without a model no run can start, and nothing more need be loaded.
    stop = _start() if os.environ.get("PADDOCK_MODEL_URL") else None
    if not stop:
        log.info("PADDOCK_MODEL_URL is not set, so this worker has nothing to do")
    told = stopping.listen()
    sd_notify("READY=1", log)
    os.read(told, 1)
    if stop:
        stop()
    os._exit(0)  # An orderly exit would wait for every thread that is waiting for the model.


def _start() -> Callable[[], None]:
    from app.agents.worker import Worker
    from app.factory import check_ready_to_serve

    check_ready_to_serve()
    worker = Worker()
    worker.start()
    return worker.stop
