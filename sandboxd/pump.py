"""Feeding a shell and reading it, with the deadline kept outside the cell."""

import os
import select
import time
from collections.abc import Callable
from contextlib import suppress

from sandboxd.backends.cell import Shell
from sandboxd.capture import Capture
from sandboxd.pace import Pace
from sandboxd.protocol.commands import Ending, Result
from sandboxd.protocol.sessions import Stream

CHUNK = 2**16
# A pipe holds no more than this (fs.pipe-max-size), so it bounds what an ended command left.
_PIPE_CHUNKS = 16
_FREE_READS = 32
_PACE = Pace()
_KILLED = 137
_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")


class Pump:
    """One command's traffic. `listener` hears each piece of output as it comes.

    With a `tenant`, a flood of output is read at that tenant's pace.
    """

    def __init__(
        self,
        shell: Shell,
        max_output_bytes: int,
        listener: Callable[[Stream, bytes], None] | None = None,
        tenant: str | None = None,
        whole_lines: bool = False,
    ) -> None:
        self.shell = shell
        self.exit_code: int | None = None
        self.cell_lost = False
        self._started = time.monotonic()
        self._listener, self._tenant = listener, tenant
        self._reads = 0
        self._captures = {name: Capture(max_output_bytes, whole_lines) for name in _STREAMS}
        self._feeds: dict[int, tuple[str, memoryview]] = {}
        self._outputs = {fd: name for name in self._captures if (fd := getattr(shell, name)) >= 0}
        self._poller = select.poll()
        for fd in (shell.status, *self._outputs):
            self._poller.register(fd, select.POLLIN)

    def feed(self, end: str, data: bytes) -> None:
        """Write `data` to one of the shell's ends as fast as it is read, then close that end."""
        fd = getattr(self.shell, end)
        self._feeds[fd] = (end, memoryview(data))
        self._poller.register(fd, select.POLLOUT)
        self._write(fd)

    def run(self, timeout: float, cancel: int) -> Ending:
        """Until the shell ends, time is up or `cancel` turns readable. It kills nothing."""
        self._poller.register(cancel, select.POLLIN)
        deadline = self._started + timeout
        while (left := deadline - time.monotonic()) > 0:
            for fd, _ in self._poller.poll(left * 1000):
                if fd in self._outputs:
                    self._read_at_pace(fd)
                elif fd in self._feeds:
                    self._write(fd)
                elif fd == cancel:
                    return "cancelled"
                else:
                    line = os.read(fd, 64).strip()
                    self.cell_lost = not line.isdigit()
                    self.exit_code = _KILLED if self.cell_lost else int(line)
                    return "exited"
        return "timeout"

    def result(self, ending: Ending) -> Result:
        """Collect what is left in the pipes. It never waits for a background job."""
        for fd in list(self._outputs):
            for _ in range(_PIPE_CHUNKS):
                if not self._read(fd):
                    break
        out, err = self._captures.values()
        duration_ms = round((time.monotonic() - self._started) * 1000, 3)
        return Result(
            ending,
            self.exit_code,
            out.value(),
            err.value(),
            out.truncated,
            err.truncated,
            duration_ms,
        )

    @property
    def open_outputs(self) -> list[int]:
        return list(self._outputs)

    def _read_at_pace(self, fd: int) -> None:
        began = time.monotonic()
        self._read(fd)
        self._reads += 1
        if self._reads > _FREE_READS and self._tenant:
            _PACE.wait(self._tenant, began)

    def _read(self, fd: int) -> bool:
        data = read_some(fd)
        if data:
            self._captures[self._outputs[fd]].add(data)
            if self._listener:
                self._listener(self._outputs[fd], data)
        elif data is not None:
            self._poller.unregister(fd)
            del self._outputs[fd]
        return bool(data)

    def _write(self, fd: int) -> None:
        end, rest = self._feeds.pop(fd)
        try:
            with suppress(BlockingIOError):
                rest = rest[os.write(fd, rest) :]
        except OSError:
            rest = rest[:0]  # A command need not read all of its input.
        if rest:
            self._feeds[fd] = (end, rest)
        else:
            self._poller.unregister(fd)
            self.shell.close(end)


def read_some(fd: int) -> bytes | None:
    """None if nothing is there yet, and b"" at the end."""
    try:
        return os.read(fd, CHUNK)
    except BlockingIOError:
        return None
    except OSError:
        return b""  # A terminal ends with EIO.
