"""One session: a cell, and the commands that have run in it."""

import itertools
import threading
import time
from contextlib import suppress

from sandboxd.backends.cell import Cell, CellLost, Shell
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.sessions import LIFETIME_SECONDS, SessionName, SessionState, StartCommand
from sandboxd.quota import Quota
from sandboxd.sessions.command import SessionCommand

MAX_COMMANDS = 32  # running, or still holding their output open
_PATIENCE_SECONDS = 1
_KEPT_COMMANDS = 200
_KEPT_BYTES = 16 * 2**20


class Session:
    def __init__(self, name: SessionName, owner: str, cell: Cell, running: Quota) -> None:
        self.name, self.cell = name, cell
        self.end_reason: str | None = None
        self.lock = threading.Lock()  # held while the cell is used, so that it is not closed
        self._ending = threading.Lock()  # taken before `lock`, never after
        self._owner, self._quota = owner, running
        self._opened = self._used = time.monotonic()
        self._numbers = itertools.count(1)
        self._commands: dict[str, SessionCommand] = {}
        self._running: set[SessionCommand] = set()
        self._ended: dict[str, int] = {}  # the bytes that each keeps, oldest first
        self._room = threading.Semaphore(MAX_COMMANDS)

    @property
    def state(self) -> SessionState:
        return SessionState(self.name, self._owner, self.end_reason, list(self._commands))

    def touch(self) -> None:
        self._used = time.monotonic()

    def require_open(self) -> None:
        if self.end_reason:
            raise Refused("conflict", f"The session has ended: {self.end_reason}. Open a new one.")

    def command(self, command_id: str) -> SessionCommand:
        if found := self._commands.get(command_id):
            return found
        raise Refused("not_found", "The session has no such command, or keeps it no longer.")

    def run(self, request: StartCommand) -> SessionCommand:
        with self.lock:
            self.require_open()
            command = SessionCommand(self.cell, next(self._numbers), request)
            self._quota.acquire(self.name.tenant)
            try:
                command.start(self._shell(terminal=request.terminal is not None))
            except BaseException:
                self._quota.release(self.name.tenant)
                raise
            self._running.add(command)
            self._forget_old_commands()
            self._commands[command.id] = command
        if request.wait:
            self._see_through(command)
        else:
            threading.Thread(target=self._see_through, args=(command,), daemon=True).start()
        return command

    def warm(self) -> None:
        # Not waiting for the lock: whoever holds it is starting a command or ending the session.
        if self.lock.acquire(blocking=False):
            try:
                with suppress(CellLost):
                    if not self.end_reason:
                        self.cell.prepare()
            finally:
                self.lock.release()

    def reason_to_end(self, idle_seconds: float) -> str | None:
        now = time.monotonic()
        if now > self._opened + LIFETIME_SECONDS:
            return "it reached 24 hours"
        if not self._running and now > self._used + idle_seconds:
            return "it was idle"
        return None if self.cell.alive() else "its sandbox died"

    def end(self, reason: str) -> bool:
        """Returns when its processes are gone: True for the one call that ended it."""
        with self._ending:
            if self.end_reason:
                return False
            self.end_reason = reason
            if not self.lock.acquire(timeout=_PATIENCE_SECONDS):
                self.cell.kill()  # Its holder waits for a cell that a command has stopped.
                self.lock.acquire()
            try:
                running = list(self._running)
                for command in running:  # All at once, or those left would slow each one's end.
                    command.cancel()
                for command in running:
                    command.wait_until_cancelled()
                self.cell.close()
            finally:
                self.lock.release()
            return True

    def _shell(self, terminal: bool) -> Shell:
        if not self._room.acquire(blocking=False):
            raise Refused(
                "too_many",
                f"A session runs at most {MAX_COMMANDS} commands at once, counting those whose "
                "background jobs still hold their output. Signal one, or redirect such output.",
            )
        for _ in range(2):  # One of the session's own commands may have killed the waiting shell.
            with suppress(CellLost):
                return self.cell.spawn_terminal() if terminal else self.cell.take_shell()
        self._room.release()
        raise Refused("conflict", "No shell starts in the session. Stop some of its processes.")

    def _see_through(self, command: SessionCommand) -> None:
        try:
            command.run(ended=self._room.release)
        finally:
            self._quota.release(self.name.tenant)
            self.touch()  # First, or the sweep could find nothing running and the session idle.
            self._running.discard(command)
            self._ended[command.id] = command.kept_bytes

    def _forget_old_commands(self) -> None:
        while len(self._ended) > _KEPT_COMMANDS or sum(self._ended.values()) > _KEPT_BYTES:
            oldest = next(iter(self._ended.copy()))
            del self._ended[oldest], self._commands[oldest]
