"""Running the docker CLI, and turning its failures into refusals."""

import logging
import os
import subprocess
import time
from contextlib import suppress

from sandboxd.protocol.frames import Refused

log = logging.getLogger("sandboxd")

_PATIENCE_SECONDS = 1.5
_PING_SECONDS = 3
_LONGEST_SECONDS = 30
_HUNG = "The Docker daemon does not answer. Restart it."
# Docker's own words can hold host paths, so they go to the log and callers get these.
_CAUSES = {
    "no such image": "The image WORKSPACE_SANDBOX_IMAGE is not on this host. Pull or build it.",
    "permission denied while trying": "sandboxd may not use the Docker daemon's socket.",
    "connect to the docker": "The Docker daemon is not running. Start it.",
    "executable file not found": "The image has no `sh`. Use one that has.",
}


def unavailable(message: str) -> Refused:
    return Refused("sandbox_unavailable", message)


def docker(*arguments: str) -> str:
    """The command's output. A slow daemon is waited for; one that ignores a ping is not."""
    process = _start(arguments)
    deadline = time.monotonic() + _LONGEST_SECONDS
    while not (streams := _finished(process, _PATIENCE_SECONDS)):
        if time.monotonic() > deadline or not _answers():
            _abandon(process)
            raise unavailable(_HUNG)
    if process.returncode:
        log.warning("docker %s: %s", arguments[0], streams[1].strip())
        known = (cause for words, cause in _CAUSES.items() if words in streams[1].lower())
        raise unavailable(
            next(known, "Docker refused the container. sandboxd's log has its words.")
        )
    return streams[0].strip()


def _start(arguments: tuple[str, ...]) -> subprocess.Popen[str]:
    # No client configuration: its `proxies` would become a container's variables.
    environment = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    try:
        return subprocess.Popen(
            ["docker", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | {"DOCKER_CONFIG": "/nonexistent"},
            errors="replace",
        )
    except FileNotFoundError:
        raise unavailable("Docker is not installed: sandboxd finds no `docker` program.") from None


def _finished(process: subprocess.Popen[str], seconds: float) -> tuple[str, str] | None:
    with suppress(subprocess.TimeoutExpired):
        return process.communicate(timeout=seconds)
    return None


def _answers() -> bool:
    ping = _start(("version",))
    answered = _finished(ping, _PING_SECONDS) is not None
    if not answered:
        _abandon(ping)
    return answered


def _abandon(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.communicate()
