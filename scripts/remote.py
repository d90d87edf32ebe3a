"""What `paddock exec` and `paddock shell` share. They go through the API, from any machine."""

import codecs
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from app.client import Client, Command, PaddockError, Session
from app.client.results import Exit, Gap, Output
from scripts.terminal import use_local_settings

# As timeout(1), docker and the shell number them.
OWN_FAILURE = 125
_ENDINGS = {
    "timeout": (124, "The command ran out of time."),
    "out_of_memory": (137, "The command ran out of memory."),
    "cancelled": (OWN_FAILURE, "The session was ended."),
}


class Failure(click.ClickException):
    exit_code = OWN_FAILURE


def _variables(_context: object, _option: object, listed: tuple[str, ...]) -> dict[str, str]:
    if bare := [entry for entry in listed if "=" not in entry and entry not in os.environ]:
        raise click.BadParameter(f"{bare[0]} is not set here. Write NAME=VALUE.")
    parts = (entry.partition("=") for entry in listed)
    return {name: value if equals else os.environ[name] for name, equals, value in parts}


workspace_option = click.option("--workspace-id", "-w", help="[default: $PADDOCK_WORKSPACE_ID]")
directory_option = click.option("--directory", "-C", default="", help="Start in this subfolder.")
env_option = click.option(
    "--env", "-e", multiple=True, metavar="NAME[=VALUE]", callback=_variables, help="May repeat."
)


@contextmanager
def session_in(workspace_id: str | None) -> Iterator[Session]:
    """Closed however this program ends, short of SIGKILL."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        use_local_settings("PADDOCK_URL")
        with Client() as client, client.workspace(workspace_id).open_session() as session:
            yield session
    except (PaddockError, click.ClickException) as error:
        raise Failure(error.message) from error
    except UnicodeEncodeError as error:
        raise Failure("The command and its variables must be UTF-8.") from error


def in_background(work: Callable[..., object], *arguments: Any) -> None:
    """Also for signal handlers, which may have interrupted a request."""

    def run() -> None:
        with suppress(PaddockError):  # The command has ended, or its stream will say what is wrong.
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()


def input_pieces(errors: str) -> Iterator[str]:
    """A pipe takes each whole or not at all, so one that was refused can be sent again."""

    def read() -> bytes:
        select.select([0], [], [])  # Node, for one, leaves its children's streams non-blocking.
        return os.read(0, select.PIPE_BUF - 3)  # Three bytes of a character may be left over.

    return codecs.iterdecode(iter(read, b""), "utf-8", errors)


def relay_output(running: Command) -> tuple[int, bool]:
    """The exit code for this program, and whether all output arrived."""
    whole = True
    for event in running.stream():
        match event:
            case Output(stream, text):
                _write(1 if stream == "stdout" else 2, text.encode())
            case Gap(lost):
                whole = False
                _notice(f"{lost} bytes of output were lost while the connection was broken.")
            case Exit("exited", int(code)):
                return code, whole
            case Exit(status):
                code, message = _ENDINGS.get(status, _ENDINGS["cancelled"])
                _notice(message)
                return code, whole
    raise AssertionError("a stream ends with its Exit")


def _notice(message: str) -> None:
    click.echo(f"paddock: {message}", err=True)


def _write(fd: int, data: bytes) -> None:
    try:
        while data:
            select.select([], [fd], [])
            data = data[os.write(fd, data) :]
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        raise Failure(f"The output could not be written: {error.strerror}.") from error
