"""One command of a session."""

import os
import select
import signal
import termios
import threading
import time
from collections.abc import Callable

from sandboxd import script
from sandboxd.backends.cell import START_SECONDS, Cell, Shell
from sandboxd.backends.processes import Family
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.sessions import LIFETIME_SECONDS, CommandState, Size, StartCommand
from sandboxd.pump import Pump, read_some
from sandboxd.sessions.backlog import Backlog

_INPUT_SECONDS = 5
# Ctrl-C reaches this shell too. It must outlive a program that takes the key for itself.
_TERMINAL_PREAMBLE = ("export TERM=xterm-256color", "trap '[ $? -gt 128 ] && exit 130' INT")


class SessionCommand:
    def __init__(self, cell: Cell, number: int, request: StartCommand) -> None:
        self.id = str(number)
        self.backlog = Backlog()
        self._cell = cell
        self._request = request
        self._terminal = request.terminal is not None
        self._family = Family(cell.proc, number)
        preamble = _TERMINAL_PREAMBLE if self._terminal else ()
        self._script = script.compose(request.command, self._family.marking, *preamble)
        self._lock = threading.Lock()  # held while a descriptor is used by another thread
        self._stop = -1
        self._input = -1

    @property
    def state(self) -> CommandState:
        return CommandState(self.id, self.backlog.result)

    @property
    def kept_bytes(self) -> int:
        result = self.backlog.result
        return self.backlog.size + (len(result.stdout) + len(result.stderr) if result else 0)

    def start(self, shell: Shell) -> None:
        request, command = self._request, self._request.command
        self._shell, self._stop = shell, os.eventfd(0)
        self._timeout = min(command.timeout, LIFETIME_SECONDS)
        self._oom_kills = self._cell.oom_kills()
        if request.terminal:
            self.resize(request.terminal)
        if self._terminal or (command.stdin is None and not request.wait):
            self._input = os.dup(shell.stdin)
        if request.lossless and not request.wait:
            self.backlog.hold_for_reader(self._timeout)
        self._pump = Pump(
            shell,
            command.max_output_bytes,
            self.backlog.add,
            request.name.tenant,
            command.whole_lines,
        )
        self._pump.feed("stdin", command.stdin or b"")
        self._pump.feed("script", self._script)
        del self._request, self._script

    def run(self, ended: Callable[[], None]) -> None:
        """Until it ends. `ended` is called when its background jobs have let go of it too."""
        pump = self._pump
        ending = pump.run(self._timeout, self._stop)
        self.backlog.free_writer()
        if ending != "exited" or pump.cell_lost:
            self._kill()
        if ending == "exited" and pump.exit_code and self._cell.oom_kills() > self._oom_kills:
            ending = "out_of_memory"
        result, outputs = pump.result(ending), pump.open_outputs
        del self._pump
        with self._lock:
            self._close_input()
            os.close(self._stop)
            self._stop = -1
            self.backlog.finish(result)
        self._shell.close("status", "script", "stdin")
        if outputs:
            threading.Thread(target=self._drain, args=(outputs, ended), daemon=True).start()
        else:
            self._drain(outputs, ended)

    def cancel(self) -> None:
        """Make it end soon."""
        with self._lock:
            if self._stop >= 0:
                os.eventfd_write(self._stop, 1)
        self.backlog.free_writer()

    def wait_until_cancelled(self) -> None:
        self.backlog.wait_for_result(2 * START_SECONDS)

    def stop(self) -> None:
        self.cancel()
        self.wait_until_cancelled()
        self._kill()

    def signal(self, number: int) -> None:
        if not self._family.signal(number, self._shell_pid()) and self.backlog.result:
            raise Refused("conflict", "The command has ended, and so has all that it started.")

    def resize(self, size: Size) -> None:
        with self._lock:
            if not self._terminal or self.backlog.result:
                raise Refused("conflict", "Only a running command with a `pty` can be resized.")
            termios.tcsetwinsize(self._shell.stdout, (size.rows, size.cols))

    def send_input(self, data: bytes, eof: bool) -> None:
        rest = memoryview(data + b"\x04" if eof and self._terminal else data)
        deadline = time.monotonic() + _INPUT_SECONDS
        while rest := rest[self._write(rest) :]:
            if time.monotonic() > deadline:
                taken = len(data) - len(rest)
                raise Refused("conflict", f"The command took {taken} bytes and reads no more.")
            time.sleep(0.001)
        if eof and not self._terminal:
            with self._lock:
                self._close_input()

    def _write(self, data: memoryview) -> int:
        with self._lock:
            try:
                return os.write(self._input, data)
            except BlockingIOError:
                return 0
            except OSError as error:
                message = (
                    "The command's input is closed. It stays open with wait=false and no stdin."
                )
                raise Refused("conflict", message) from error

    def _close_input(self) -> None:
        if self._input >= 0:
            os.close(self._input)
            self._input = -1

    def _shell_pid(self) -> int | None:
        return None if self.backlog.result else self._shell.pid

    def _kill(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._family.signal(signal.SIGKILL, self._shell_pid()):
            if time.monotonic() > deadline:
                self._cell.kill()  # It forks faster than we can follow, so the whole session goes.
                return
            time.sleep(0.001)

    def _drain(self, outputs: list[int], ended: Callable[[], None]) -> None:
        """A background job would die of SIGPIPE if no one read what it prints."""
        poller = select.poll()
        for fd in outputs:
            poller.register(fd, select.POLLIN)
        while outputs:
            for fd, _ in poller.poll():
                if read_some(fd) == b"":
                    poller.unregister(fd)
                    outputs.remove(fd)
            if outputs:
                time.sleep(0.002)  # No one sees this output, so it gets little of our time.
        self._shell.close()
        ended()
