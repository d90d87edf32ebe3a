"""paddock shell"""

import os
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from app.client import Command, errors
from scripts import remote

_SHELL = "command -v bash >/dev/null && exec bash -i; exec sh -i"


@click.command()
@remote.workspace_option
@remote.directory_option
@remote.env_option
def command(workspace_id: str | None, directory: str, env: dict[str, str]) -> None:
    """Open an interactive shell in a workspace."""
    if not (os.isatty(0) and os.isatty(1)):
        raise remote.Failure("A shell needs a terminal. For a script, use: paddock exec sh <FILE")
    env = {"TERM": os.environ.get("TERM", "xterm"), **env}
    with remote.session_in(workspace_id) as session:
        running = session.start(
            _SHELL, terminal=_size(), lossless=True, env=env, directory=directory
        )
        signal.signal(signal.SIGWINCH, lambda *_: remote.in_background(running.resize, *_size()))
        with _raw_terminal():
            remote.in_background(_relay_keys, running)
            code, _ = remote.relay_output(running)
    sys.exit(code)


def _size() -> tuple[int, int]:
    columns, lines = os.get_terminal_size()  # not shutil's, which believes a stale $COLUMNS
    return lines or 24, columns or 80


@contextmanager
def _raw_terminal() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)  # What was typed ahead is kept.
    try:
        yield
    finally:
        with suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _relay_keys(running: Command) -> None:
    for text in remote.input_pieces("replace"):
        # As on any terminal, what finds no room is dropped, and later keys still work.
        with suppress(errors.PaddockError):
            running.send(text)
