"""Finding the lines of one open file that hold a text, in bounded memory."""

import os
import re
from collections.abc import Callable, Iterator

import re2
import stringzilla

from app.files import beneath

LINE_CHARACTERS = 400

_BLOCK = 2**18
# As git does, take a file for binary if it has a NUL this early.
_SNIFFED = 8000
# Of a long line, this many bytes are shown before the match.
_LEAD = 120


class Binary(Exception):
    """The file is not text."""


class Literal:
    """One search. Every file is read into the same buffer, which stays in the processor's cache."""

    def __init__(self, text: str, ignore_case: bool, out_of_time: Callable[[], bool]) -> None:
        self._out_of_time = out_of_time
        # In another letter case a character can take three times the bytes.
        self._overlap = 3 * len(text.encode())
        self._buffer = bytearray(_BLOCK + self._overlap)
        self._buffers = [self._buffer]
        self._needle = text.encode()
        self._find: Callable[[bytearray, bytes, int, int], int] = stringzilla.find
        if ignore_case or "\n" in text:
            options = re2.Options()
            options.case_sensitive = not ignore_case
            escaped = [re2.escape(line) for line in re.split(rb"\r?\n", self._needle)]
            self._pattern = re2.compile(rb"\r?\n".join(escaped), options)
            self._find = self._find_by_pattern

    def lines(self, fd: int) -> Iterator[tuple[int, str, bool]] | None:
        """Each line's number, its text, and whether that is only a part. None if plainly none."""
        filled = os.preadv(fd, self._buffers, 0)
        if self._buffer.find(0, 0, filled if filled < _SNIFFED else _SNIFFED) >= 0:
            raise Binary
        if filled <= _BLOCK and self._find(self._buffer, self._needle, 0, filled) < 0:
            return None
        return self._lines(fd, filled)

    def _lines(self, fd: int, filled: int) -> Iterator[tuple[int, str, bool]]:
        buffer, offset = self._buffer, 0
        line, counted, reported = 1, 0, 0  # `line` is the one at the file's offset `counted`
        while True:
            at = 0
            while 0 <= (at := self._find(buffer, self._needle, at, filled)) < _BLOCK:
                if counted < offset:
                    line, counted = line + _newlines(fd, counted, offset), offset
                line += stringzilla.count(buffer, b"\n", counted - offset, at)
                counted = offset + at
                if line > reported:
                    reported = line
                    yield line, *_line_at(fd, counted)
                if not (at := buffer.find(10, at, filled) + 1):
                    break
            if filled <= _BLOCK or self._out_of_time():
                return
            offset += _BLOCK
            filled = os.preadv(fd, self._buffers, offset)

    def _find_by_pattern(self, buffer: bytearray, _needle: bytes, start: int, stop: int) -> int:
        found = self._pattern.search(buffer, start, stop)
        return found.start() if found else -1


def _newlines(fd: int, start: int, stop: int) -> int:
    """Counting is slower than searching, so it is left until a match needs it."""
    return sum(stringzilla.count(chunk, b"\n") for chunk in beneath.chunks(fd, start, stop - start))


def _line_at(fd: int, match: int) -> tuple[str, bool]:
    reach = 4 * LINE_CHARACTERS + 8
    start = max(match - reach, 0)
    around = os.pread(fd, match - start + reach, start)
    before = around[: match - start].rpartition(b"\n")[2]
    after = around[match - start :].partition(b"\n")[0].removesuffix(b"\r")
    text = (before + after).decode("utf-8-sig", "replace")
    if len(text) <= LINE_CHARACTERS:
        return text, False
    part = before[-_LEAD:].decode("utf-8-sig", "ignore") + after.decode(errors="replace")
    return part[:LINE_CHARACTERS], True
