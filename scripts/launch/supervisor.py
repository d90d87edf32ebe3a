"""Starting children in order, restarting one that dies, and stopping them all."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click
import prctl

from sandboxd import paths
from scripts.launch.state import ServiceAccount

_READY_SECONDS = 120
_STOP_SECONDS = 15
_RESTART_GAP_SECONDS = 1


@dataclass
class Child:
    name: str
    arguments: Sequence[str]  # for this interpreter
    environment: dict[str, str]
    account: ServiceAccount | None  # None: it keeps ours, which under sudo is root
    ready: Callable[[], bool] = lambda: True
    pass_fds: Sequence[int] = ()

    def start(self, **streams: Any) -> None:
        account = self.account if self.account and self.account.uid != os.getuid() else None
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, *self.arguments],
            env=self.environment,
            # Not the caller's folder, where a package named `app` or `scripts` would shadow ours.
            cwd=paths.code_folders()[0],
            stdin=subprocess.DEVNULL,
            pass_fds=self.pass_fds,
            user=account.uid if account else None,
            group=account.gid if account else None,
            extra_groups=account.groups if account else None,
            start_new_session=True,  # Ctrl-C comes to us, and we stop them in order.
            preexec_fn=lambda: prctl.set_pdeathsig(signal.SIGTERM),
            **streams,
        )

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)
        self.kill_what_is_left()

    def kill_what_is_left(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Supervisor:
    def __init__(self) -> None:
        self._children: list[Child] = []

    def start(self, child: Child) -> None:
        child.start()
        self._children.append(child)
        while not child.ready():
            if (
                child.process.poll() is not None
                or time.monotonic() > child.started + _READY_SECONDS
            ):
                raise click.ClickException(f"{child.name} did not start. Its messages are above.")
            time.sleep(0.02)

    def watch(self) -> None:
        while True:
            time.sleep(0.1)
            for child in self._children:
                due = time.monotonic() > child.started + _RESTART_GAP_SECONDS
                if due and (code := child.process.poll()) is not None:
                    with suppress(OSError):  # The log's disk may be full.
                        click.echo(f"{child.name} ended ({code}); starting it again.", err=True)
                    child.kill_what_is_left()
                    child.start()

    def close(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        # sandboxd first: that cancels the commands for which the others' threads are waiting.
        for child in self._children:
            child.stop()
