"""paddock exec"""

import shlex
import signal
import sys
import threading
import time

import click

from app.client import Command, errors
from app.client.sessions import Options
from scripts import remote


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
    if no_stdin := no_stdin or sys.stdin is None:
        options["stdin"] = ""
    not_text = threading.Event()
    with remote.session_in(workspace_id) as session:
        running = session.start(line, lossless=True, **options)
        signal.signal(signal.SIGINT, lambda *_: _interrupt(running))
        if not no_stdin:
            remote.in_background(_relay_input, running, not_text)
        code, whole = remote.relay_output(running)
    if not_text.is_set():
        raise remote.Failure(
            "The input is not UTF-8, so the command was killed. Upload it instead."
        )
    sys.exit(code or (0 if whole else remote.OWN_FAILURE))


def _interrupt(running: Command) -> None:
    """The first Ctrl-C is the command's, and the second ends the session."""
    signal.signal(signal.SIGINT, lambda number, _: sys.exit(128 + number))
    remote.in_background(running.signal, "SIGINT")


def _relay_input(running: Command, not_text: threading.Event) -> None:
    try:
        for text in remote.input_pieces("strict"):
            _send(running, text)
    except UnicodeDecodeError:
        not_text.set()
        running.signal("SIGKILL")  # An end of input would pass a part off as the whole.
    else:
        running.send(eof=True)


def _send(running: Command, text: str) -> None:
    while True:
        try:
            return running.send(text)
        except (errors.Conflict, errors.TooMany):
            time.sleep(0.5)  # It is not reading now.
