"""paddock exec"""

import fcntl
import os
import shlex
import signal
import sys
import time
from collections.abc import Callable
from functools import partial

import click

from app.client import Command, PaddockError, errors
from app.client.sessions import Options
from scripts import remote

_NOT_READING = (errors.Conflict, errors.TooMany)
_NOT_ANSWERING = (errors.ConnectionFailed, errors.Unavailable, errors.TooMany)


@click.command(context_settings={"allow_interspersed_args": False})
@remote.workspace_option
@remote.directory_option
@remote.env_option
@click.option("--timeout", type=click.FloatRange(min=1), help="Seconds.  [default: 24 hours]")
@click.option("--no-stdin", "-n", is_flag=True, help="Give the command no input.")
@click.argument("words", metavar="COMMAND [ARGUMENT]...", nargs=-1, required=True)
def command(
    workspace_id: str | None,
    directory: str,
    env: dict[str, str],
    timeout: float | None,
    no_stdin: bool,
    words: tuple[str, ...],
) -> None:
    """Run a command in a workspace, show its output, and exit with its code.

    A single argument is a shell line. Several are passed on as they are.
    """
    line = words[0] if len(words) == 1 else shlex.join(words)
    options = Options(env=env, directory=directory)
    if timeout:
        options["timeout"] = timeout
    if no_stdin := no_stdin or not _has_input():
        options["stdin"] = ""
    faults: list[str] = []
    with remote.session_in(workspace_id) as session:
        running = session.start(line, lossless=True, **options)
        signal.signal(signal.SIGINT, lambda *_: _interrupt(running))
        if not no_stdin:
            remote.in_background(_relay_input, running, faults)
        code, whole = remote.relay_output(running)
    if faults and code == 128 + signal.SIGKILL:
        raise remote.Failure(faults[0])
    sys.exit(code or (0 if whole else remote.OWN_FAILURE))


def _has_input() -> bool:
    """nohup leaves it open, but only for writing."""
    return sys.stdin is not None and fcntl.fcntl(0, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY


def _interrupt(running: Command) -> None:
    """The first Ctrl-C is the command's, and the second ends the session."""
    signal.signal(signal.SIGINT, lambda number, _: sys.exit(128 + number))
    remote.in_background(running.signal, "SIGINT")


def _relay_input(running: Command, faults: list[str]) -> None:
    try:
        for text in remote.input_pieces("strict"):
            _insist(partial(running.send, text), _NOT_READING)
        return _insist(partial(running.send, eof=True), _NOT_READING)
    except UnicodeDecodeError:
        faults.append("The input is not UTF-8, so the command was killed. Upload it instead.")
    except (OSError, PaddockError) as error:
        # The piece may have arrived or not, so it cannot be sent again.
        faults.append(f"The input broke off, so the command was killed. {error}")
    # An end of input would pass a part off as the whole.
    _insist(partial(running.signal, "SIGKILL"), _NOT_ANSWERING)


def _insist(request: Callable[[], None], passing: tuple[type[PaddockError], ...]) -> None:
    while True:
        try:
            return request()
        except passing:
            time.sleep(0.5)
