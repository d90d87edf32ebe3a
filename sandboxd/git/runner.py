"""Running git in a cell, with the deadline and the bound on output kept outside it."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sandboxd.backends.cell import START_SECONDS, CellLost, Shell, readable
from sandboxd.backends.native.cell import NativeCell
from sandboxd.git.layout import GIT_DIR, Settings, program
from sandboxd.paths import WORKSPACE
from sandboxd.protocol.frames import Refused
from sandboxd.pump import Pump

MAX_LISTING_BYTES = 32 * 2**20
_ERROR_BYTES = 4000
_LOCK_WAIT_SECONDS = 2
_LOCKED = b"index.lock': File exists"


class Output(NamedTuple):
    data: bytes
    truncated: bool = False
    exit_code: int = 0
    errors: bytes = b""

    def checked(self) -> "Output":
        if not self.exit_code:
            return self
        if _LOCKED in self.errors:
            raise Refused(
                "conflict",
                "Another git is changing this repository. Try again when it has ended; if none "
                "runs, remove the .git/index.lock that one left behind.",
            )
        if b"No space left on device" in self.errors or b"Out of diskspace" in self.errors:
            raise Refused("no_space", "The disk is full, so git stopped. Free some space.")
        cause = self.errors.decode(errors="replace").strip() or f"exit code {self.exit_code}"
        raise Refused("conflict", f"Git says:\n{cause}")

    def whole(self) -> bytes:
        if self.checked().truncated:
            raise Refused(
                "too_large",
                f"Git's list of files is over {MAX_LISTING_BYTES} bytes. Name generated folders "
                "in .gitignore.",
            )
        return self.data


class _Enough(Exception):
    pass


class Runner:
    """One request's use of a cell. `cancel` turns readable when its caller has gone."""

    def __init__(self, cell: NativeCell, settings: Settings, deadline: float, cancel: int) -> None:
        self.settings = dict(settings)
        self._cell = cell
        self._deadline = deadline
        self._cancel = cancel
        self._running: list[Shell] = []
        self._sound = True

    def run(self, *arguments: str, stdin: bytes = b"", git_dir: str = GIT_DIR) -> bytes:
        """The whole output of a git that must succeed. It waits a little for the index's lock."""
        patience = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            output = self.finish(self.start(arguments, git_dir), stdin=stdin)
            if _LOCKED not in output.errors or not output.exit_code or time.monotonic() > patience:
                return output.whole()
            time.sleep(0.05)

    def start(self, arguments: Sequence[str], git_dir: str = GIT_DIR, clear: bool = False) -> Shell:
        """`clear` first empties the cell's /tmp."""
        argv = [program(), f"--git-dir={git_dir}", f"--work-tree={WORKSPACE}", *arguments]
        try:
            self._running.append(self._cell.spawn(argv, clear))
        except CellLost:
            raise self._lost() from None
        return self._running[-1]

    def finish(self, git: Shell, limit: int = MAX_LISTING_BYTES, stdin: bytes = b"") -> Output:
        """Wait for a started git. Its output is cut at `limit`, and then it is not waited for."""
        data, errors = bytearray(), bytearray()

        def hear(stream: str, chunk: bytes) -> None:
            if stream == "stdout":
                data.extend(chunk)
                if len(data) > limit:
                    raise _Enough
            else:
                errors.extend(chunk[: _ERROR_BYTES - len(errors)])

        self._read_pid(git)
        pump = Pump(git, 0, hear)
        pump.feed("stdin", stdin)
        try:
            ending = pump.run(self._deadline - time.monotonic(), self._cancel)
            pump.result(ending)
        except _Enough:
            return Output(bytes(data[:limit]), truncated=True)
        if ending != "exited":
            raise Refused(
                "conflict",
                "Git was stopped, since it did not finish in time (PADDOCK_GIT_SECONDS). Name "
                "fewer paths, and look for a huge file, or a pipe in the place of one of git's.",
            )
        if pump.cell_lost or (pump.exit_code and self._cell.oom_kills()):
            raise self._lost()
        self._running.remove(git)
        git.close()
        return Output(bytes(data), False, pump.exit_code or 0, bytes(errors))

    def close(self) -> bool:
        """Whether the cell may be used again."""
        self.end_all()
        return self._sound

    def end_all(self) -> None:
        """End each git that was not waited for."""
        while self._running:
            git = self._running.pop()
            with suppress(OSError, Refused):
                self._terminate(git)
            git.close()

    def _terminate(self, git: Shell) -> None:
        """By SIGTERM, on which git removes its lock files."""
        was_sound, self._sound = self._sound, False
        self._read_pid(git)
        with suppress(FileNotFoundError, ProcessLookupError):
            process = os.open(str(git.pid), os.O_DIRECTORY, dir_fd=self._cell.proc)
            try:
                signal.pidfd_send_signal(process, signal.SIGTERM)
            finally:
                os.close(process)
        self._sound = readable(git.status, 1) and was_sound

    def _read_pid(self, git: Shell) -> None:
        # By the byte: git may have ended already, and then its exit code follows.
        line = b""
        while not git.pid:
            byte = os.read(git.status, 1) if readable(git.status, START_SECONDS) else b""
            if not byte:
                raise self._lost()
            if byte == b"\n":
                git.pid = int(line)
            line += byte

    def _lost(self) -> Refused:
        self._sound = False
        message = "Git's sandbox ended, or ran out of memory or processes. Try again."
        return Refused("sandbox_unavailable", message)
