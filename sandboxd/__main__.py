"""python -m sandboxd"""

import fcntl
import logging
import os
import resource
import socket
import sys
from contextlib import closing, suppress

from gunicorn.systemd import sd_notify

from sandboxd import logs, paths, stopping
from sandboxd.config import Config
from sandboxd.daemon import Daemon
from sandboxd.host import ConfigurationError, from_environment
from sandboxd.server import Server

_FIRST_ACTIVATED_FD = 3

log = logging.getLogger("sandboxd")


def _listen(config: Config) -> socket.socket:
    # Held until we exit: a second daemon would clear this one's cells as leftovers.
    lock = os.open(config.socket + ".lock", os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ConfigurationError(f"Another sandboxd serves {config.socket}.") from None
    if os.environ.get("LISTEN_PID") == str(os.getpid()):
        return socket.socket(fileno=_FIRST_ACTIVATED_FD)
    with suppress(FileNotFoundError):
        os.unlink(config.socket)
    listener = socket.socket(socket.AF_UNIX)
    os.fchmod(listener.fileno(), 0o600)  # bind(2) gives the file this mode.
    with paths.socket_address(config.socket) as address:
        listener.bind(address)
    os.chown(config.socket, config.service_uid(), -1, follow_symlinks=False)
    listener.listen(1024)
    return listener


def main() -> None:
    logs.set_up()
    config = from_environment(Config)
    config.check_storage_root(config.service_uid())
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    stop = stopping.listen()
    with (
        _listen(config) as listener,
        closing(Daemon(config)) as daemon,
        closing(Server(daemon, listener)) as server,
    ):
        native = daemon.native
        log.info("ready: Landlock ABI %d, cgroups %s", native.landlock_abi, native.cgroups.version)
        sd_notify("READY=1", log, unset_environment=True)
        server.serve_until(stop)


if __name__ == "__main__":
    try:
        main()
    except ConfigurationError as error:
        sys.exit(f"sandboxd: {error}")
