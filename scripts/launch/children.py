"""The processes that make up the service."""

import os
import socket
from http.client import HTTPConnection, HTTPException

from msgspec.structs import fields

from sandboxd import paths
from sandboxd.backends.cell import readable
from sandboxd.config import Config
from scripts.launch.state import ServiceAccount
from scripts.launch.supervisor import Child

# All that sandboxd is told besides its own settings. It never gets the database's URL or a key.
_FOR_SANDBOXD = ("PATH", "DOCKER_HOST", "PADDOCK_LOG_LEVEL")


def children(
    environment: dict[str, str], account: ServiceAccount, listener: socket.socket
) -> list[Child]:
    names = [*_FOR_SANDBOXD, *(field.encode_name for field in fields(Config))]
    daemon_environment = {name: environment[name] for name in names if name in environment}
    # The role that migrates bypasses row-level security, so no serving process may hold it.
    serving = {k: v for k, v in environment.items() if k != "PADDOCK_ADMIN_DATABASE_URL"}
    proxy_environment = serving.copy()
    serving.pop("PADDOCK_UPSTREAM_PROXY", None)  # It may hold a password.
    gunicorn = ["-m", "gunicorn", "-c", "python:app.gunicorn_conf", "--log-level=warning"]
    found = [
        Child(
            "sandboxd",
            ["-m", "sandboxd"],
            daemon_environment,
            account=None,
            ready=lambda: _accepts(environment["PADDOCK_SOCKET"]),
        ),
        Child(
            "the API",
            [*gunicorn, "--graceful-timeout=3", f"--bind=fd://{listener.fileno()}"],
            serving,
            account,
            ready=lambda: _is_ready(*listener.getsockname()),
            pass_fds=[listener.fileno()],
        ),
    ]
    if environment.get("PADDOCK_ALLOWED_HOSTS", "").strip(", "):
        found.append(_proxy(proxy_environment, account))
    return [*found, Child("the worker", ["-m", "scripts.cli", "worker"], serving, account)]


def _proxy(environment: dict[str, str], account: ServiceAccount) -> Child:
    told = os.eventfd(0)
    arguments = ["-m", "scripts.cli", "proxy", f"--ready-fd={told}"]
    return Child("the proxy", arguments, environment, account, lambda: readable(told, 0), [told])


def _accepts(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, paths.socket_address(path) as address:
        return probe.connect_ex(address) == 0


def _is_ready(host: str, port: int) -> bool:
    connection = HTTPConnection(host, port, timeout=1)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
