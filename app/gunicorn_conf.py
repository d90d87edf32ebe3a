"""gunicorn -c python:app.gunicorn_conf

The master imports as little as it can: what it has loaded, a reload cannot replace.
"""

import os
import shutil
import tempfile
from typing import Any

from gunicorn.glogging import Logger
from gunicorn.systemd import sd_notify

from app import reloading
from app.config import settings
from sandboxd import logs


class _JsonLogger(Logger):
    def setup(self, cfg: object) -> None:
        super().setup(cfg)
        logs.set_up()


wsgi_app = "app.factory:serve()"
worker_class = "app.worker_class.LingeringWorker"
workers = settings().workers
# Every running command and every open stream holds a thread.
threads = settings().threads
keepalive = 75
graceful_timeout = 130
limit_request_line = 8190
control_socket_disable = True
logger_class = _JsonLogger
# In memory, so that a full disk stops neither the workers' heartbeat nor their counters.
worker_tmp_dir = os.environ.get("RUNTIME_DIRECTORY", "/dev/shm")

# Kept from gunicorn, which would report readiness before any worker has loaded.
_notify_socket = os.environ.pop("NOTIFY_SOCKET", None)


def on_starting(_server: object) -> None:
    counters = tempfile.mkdtemp(prefix="paddock-metrics-", dir=worker_tmp_dir)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters


def on_reload(server: Any) -> None:
    reloading.adopt_offered_settings()
    logs.set_up()
    server.cfg.set("threads", settings().threads)
    server.cfg.set("workers", settings().workers)
    server.num_workers = settings().workers


def post_worker_init(worker: Any) -> None:
    # Not before now: prometheus_client looks for its folder when it is imported.
    from app.monitoring import requests

    worker.cfg.set("pre_request", requests.begin)
    worker.cfg.set("post_request", requests.end)
    if _notify_socket:
        os.environ["NOTIFY_SOCKET"] = _notify_socket
        sd_notify("READY=1", worker.log)


def on_exit(_server: object) -> None:
    shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"])
