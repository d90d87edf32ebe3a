"""DLP for command output, which comes in pieces and cannot be refused as a whole."""

import re
from collections import defaultdict
from typing import Any

from app.dlp import scanner
from app.dlp.key_lines import KeyLines
from app.dlp.rules import CONTACT, NUL_BYTE, PRIVATE_KEY, REACH, SECRET, Rule
from app.workspaces.workspace import Workspace

LONGEST_HELD = 64 * 1024


class OutputFilter:
    """For one stream. Under `deny`, a line is held until it ends, and replaced if sensitive."""

    def __init__(self, workspace: Workspace) -> None:
        self._mode = workspace.dlp_mode
        self._tally = scanner.Tally()
        self._held = b""
        self._dropping = False  # the rest of a long line whose start was masked
        self._keys = KeyLines(self._tally)

    @property
    def sensitivity(self) -> list[dict[str, Any]] | None:
        """Complete after `flush`."""
        return None if self._mode == "off" else self._tally.sensitivity()

    def feed(self, text: str) -> str:
        if self._mode == "off":
            return text
        data = self._held + text.encode()
        cut = data.rfind(b"\n") + 1
        cut = data.rfind(b"\r", cut, -1) + 1 or cut  # A progress bar ends its lines so.
        self._held = data[cut:]
        passed = self._lines(data[:cut])
        if len(self._held) > LONGEST_HELD:
            passed += self._start_of_long_line()
        return passed.decode() if self._mode == "deny" else text

    def flush(self) -> str:
        rest, self._held = self._held, b""
        passed = self._lines(rest)
        return passed.decode() if self._mode == "deny" else ""

    def whole(self, text: str) -> str:
        """For a text that has no more to come."""
        return self.feed(text) + self.flush()

    def _lines(self, data: bytes) -> bytes:
        if not data:
            return b""
        if self._dropping:
            self._dropping = False
            data = data[len(data.splitlines()[0]) :]
        found = self._find(data, len(data))
        if not (found or self._keys.concern(data)):
            return data
        lines = data.splitlines(keepends=True)
        kinds = self._kinds_by_line(lines, found)
        for number in self._keys.among(lines):
            kinds[number].add(SECRET)
        for number, classes in kinds.items():
            line = lines[number]
            lines[number] = _notice(classes) + line[len(line.rstrip(b"\r\n")) :]
        return b"".join(lines)

    def _start_of_long_line(self) -> bytes:
        """Lets go of all but the end, where a value may be incomplete."""
        data = self._held
        cut = len(data) - REACH
        while data[cut] & 0xC0 == 0x80:  # not inside a character
            cut -= 1
        self._held = data[cut:]
        if self._dropping:
            return b""
        kinds = {kind for _, kind in self._find(data, cut)}
        if self._keys.concern(data) and self._keys.among([data]):
            kinds.add(SECRET)
        self._dropping = bool(kinds)
        return _notice(kinds) if kinds else data[:cut]

    def _find(self, data: bytes, before: int) -> list[tuple[int, str]]:
        """Counts what is there, and returns where masks are due. Keys are followed by line."""

        def masks(rule: Rule) -> bool:
            return self._mode == "deny" and rule.kind != CONTACT

        def wanted(rule: Rule) -> bool:
            return rule not in (PRIVATE_KEY, NUL_BYTE) and (masks(rule) or self._tally.wants(rule))

        found = []
        for rule, offset in scanner.find(scanner.reader(data), wanted):
            if offset < before or masks(rule):
                self._tally.add(rule)
            if masks(rule):
                found.append((offset, rule.kind))
        if b"\0" in data:
            self._tally.add(NUL_BYTE)
            found += [(run.start(), NUL_BYTE.kind) for run in re.finditer(rb"\0[^\r\n]*", data)]
        return found

    @staticmethod
    def _kinds_by_line(lines: list[bytes], found: list[tuple[int, str]]) -> dict[int, set[str]]:
        kinds = defaultdict(set)
        number, end = -1, 0
        for offset, kind in sorted(found):
            while end <= offset:
                number += 1
                end += len(lines[number])
            kinds[number].add(kind)
        return kinds


def _notice(kinds: set[str]) -> bytes:
    return f"[masked by DLP: {', '.join(sorted(kinds))}]".encode()
