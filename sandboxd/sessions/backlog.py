"""A command's latest output. Unless asked to, writing never waits for a reader."""

import math
import threading
import time
from collections import deque

from msgspec.structs import replace

from sandboxd.protocol.commands import Result
from sandboxd.protocol.sessions import Output, Stream

MAX_BYTES = 2 * 2**20
_MAX_PIECES = 2**14
_PIECE_BYTES = 2**16


class Backlog:
    def __init__(self) -> None:
        self.size = 0
        self.result: Result | None = None
        self._changed = threading.Condition()
        self._pieces: deque[tuple[Stream, bytearray]] = deque()
        self._end = 0
        self._passed = math.inf  # what may be dropped
        self._patient_until = 0.0

    def hold_for_reader(self, seconds: float) -> None:
        """Drop nothing unread, and for this long make the writer wait instead."""
        self._passed, self._patient_until = 0, time.monotonic() + seconds

    def free_writer(self) -> None:
        with self._changed:
            self._patient_until = 0
            self._changed.notify_all()

    def add(self, stream: Stream, data: bytes) -> None:
        with self._changed:
            last = self._pieces[-1] if self._pieces else None
            if last and last[0] == stream and len(last[1]) < _PIECE_BYTES:
                last[1].extend(data)
            else:
                self._pieces.append((stream, bytearray(data)))
            self._end += len(data)
            self.size += len(data)
            self._changed.notify_all()
            while self.size > MAX_BYTES or len(self._pieces) > _MAX_PIECES:
                if self._end - self.size + len(self._pieces[0][1]) <= self._passed:
                    self.size -= len(self._pieces.popleft()[1])
                elif (left := self._patient_until - time.monotonic()) > 0:
                    self._changed.wait(left)
                else:
                    break  # The command is ending, so only what its pipes hold comes on top.

    def finish(self, result: Result) -> None:
        with self._changed:
            self.result = result
            self._changed.notify_all()

    def wait_for_result(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.result, seconds)

    def read(self, offset: int, seconds: float) -> Output:
        with self._changed:
            if offset > self._passed:
                self._passed = offset
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._end > offset or self.result, seconds)
            start, pieces = self._end, []
            for stream, data in reversed(self._pieces):
                if start <= offset:
                    break
                pieces.append((stream, bytes(data[-(start - offset) :])))
                start -= len(pieces[-1][1])
            result = self.result and replace(self.result, stdout=b"", stderr=b"")
        return Output(start, pieces[::-1], result)
