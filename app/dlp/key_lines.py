"""Following a private key through lines of output, whatever grep, diff or a logger put in front."""

from app.dlp import scanner
from app.dlp.rules import KEY_BEGINS, KEY_ENDS, PRIVATE_KEY

_LINES_BEFORE_MATERIAL = 5  # an encrypted key has headers and a blank line first
_MATERIAL = r"[A-Za-z0-9+/]{40}"
_LAST_MATERIAL = r"(?:^|[\s:\"'+-])(?:[A-Za-z0-9+/=]{4})+(?:\\n)?[\"',\s]*$|[A-Za-z0-9+/]{8}|=\s*$"
_ONLY_MATERIAL = r"^[A-Za-z0-9+/]+=*\s*$"


def _has(pattern: str, line: bytes) -> bool:
    return bool(scanner.compiled(pattern).search(line))


def _marked(data: bytes) -> bool:
    return _has("PRIVATE KEY", data) or _has("Private-Lines: ", data)


class KeyLines:
    def __init__(self, tally: scanner.Tally) -> None:
        self._tally = tally
        self._expected = 0  # lines within which key material may still begin
        self._inside = False
        self._was_full = False  # whether the line before was, so that a short last one may follow

    def concern(self, data: bytes) -> bool:
        return bool(self._expected or self._inside or _marked(data))

    def among(self, lines: list[bytes]) -> list[int]:
        """The numbers of those that belong to a key."""
        numbers = []
        for number, line in enumerate(lines):
            if not self.concern(line):
                continue
            if _has(rf"{KEY_BEGINS}|Private-Lines: \d", line):
                self._inside, self._expected = False, _LINES_BEFORE_MATERIAL
                if _has(PRIVATE_KEY.pattern, line):
                    self._enter()
                # Code that only names the marker goes on after it.
                if self._inside or line.rstrip().endswith(b"-----"):
                    numbers.append(number)
            elif self._goes_on(line):
                numbers.append(number)
            elif _has(KEY_ENDS, line):
                numbers += self._tail(lines, number)
            if _has(KEY_ENDS, line):
                self._inside, self._expected = False, 0
        return numbers

    def _goes_on(self, line: bytes) -> bool:
        if self._inside:
            full = _has(_MATERIAL, line)
            last = self._was_full and _has(f"{_LAST_MATERIAL}|{_ONLY_MATERIAL}", line)
            self._inside, self._was_full = full or last or _has(KEY_ENDS, line), full
        elif self._expected and _has(f"{_MATERIAL}|{_ONLY_MATERIAL}", line):
            self._enter()
        elif self._expected:
            self._expected -= 1
        return self._inside

    def _tail(self, lines: list[bytes], end: int) -> range:
        """A key whose beginning was cut off, by `tail` or by the limit on output."""
        start = end
        while start and _has(f"{_MATERIAL}|{_ONLY_MATERIAL}", lines[start - 1]):
            if _marked(lines[start - 1]):
                break
            start -= 1
        if start < end:
            self._enter()
        return range(start, end)

    def _enter(self) -> None:
        if not self._inside:
            self._tally.add(PRIVATE_KEY)
        self._inside, self._was_full, self._expected = True, True, 0
