"""paddock proxy"""

import logging
import os
import resource
from typing import Any

import click
import prctl
from gunicorn.systemd import sd_notify

from app.audit import service as audit
from app.audit.actions import Action, Outcome
from app.auth.caller import operator
from app.config import settings
from app.errors import Unavailable
from sandboxd import logs
from sandboxd.egress.proxy import Proxy
from sandboxd.egress.routes import Upstream, UpstreamSettings
from sandboxd.host import ConfigurationError, from_environment
from sandboxd.linux.processes import capset
from sandboxd.protocol.egress import Permit
from scripts.operating import connect

log = logging.getLogger(__name__)


@click.command()
@click.option("--ready-fd", type=int, hidden=True, help="An eventfd, told when cells are served.")
def command(ready_fd: int | None) -> None:
    """Let commands reach their workspace's allowed hosts."""
    # Before any thread starts. Where the service's account is root, this leaves it only its files.
    prctl.set_no_new_privs(1)
    capset(0)
    connect()
    logs.set_up()
    if not settings().allowed_hosts:
        raise ConfigurationError("PADDOCK_ALLOWED_HOSTS is empty. List the hosts to allow.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    proxy = Proxy(settings(), Upstream.configured(from_environment(UpstreamSettings)), _record)
    proxy.serve_forever(lambda: _announce(ready_fd))


def _announce(ready_fd: int | None) -> None:
    sd_notify("READY=1", log)
    if ready_fd:
        os.eventfd_write(ready_fd, 1)


def _record(permit: Permit, **detail: Any) -> None:
    caller = operator(permit.tenant)
    try:
        audit.record(caller, Action.NETWORK_CONNECT, permit.workspace, Outcome.REFUSED, **detail)
    except Unavailable:
        log.warning("could not record a refusal for workspace %s: %s", permit.workspace, detail)
