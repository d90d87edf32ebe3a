"""Unified diffs that take a bounded time."""

import difflib
import io
import time

_CONTEXT = 3
_PAIRS_PER_SEARCH = 2_000_000


class _Matcher(difflib.SequenceMatcher[bytes]):
    """difflib can take cubic time. Past the deadline, what is left counts as replaced."""

    def __init__(self, before: list[bytes], after: list[bytes], deadline: float) -> None:
        super().__init__(None, before, after)
        self.sides, self.deadline = (before, after), deadline
        # One search pairs each line with all its equals, so a frequent line anchors no match.
        most = max(1, _PAIRS_PER_SEARCH // (len(before) + 1))
        places: dict[bytes, list[int]] = vars(self)["b2j"]
        self.b2j = {line: found for line, found in places.items() if len(found) <= most}

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        before, after = self.sides
        ahi, bhi = len(before) if ahi is None else ahi, len(after) if bhi is None else bhi
        # Equal ends are matched without a search, so that a lone edit is cheap in any file.
        size = min(ahi - alo, bhi - blo)
        if head := next((n for n in range(size) if before[alo + n] != after[blo + n]), size):
            return difflib.Match(alo, blo, head)
        if tail := next((n for n in range(size) if before[ahi + ~n] != after[bhi + ~n]), size):
            return difflib.Match(ahi - tail, bhi - tail, tail)
        if time.monotonic() > self.deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified(path: str, old: bytes | None, new: bytes | None, deadline: float) -> str:
    """None is a file that is not there. The result is right, but may not be the shortest."""
    before, after = (io.BytesIO(data or b"").readlines() for data in (old, new))
    lines = []
    for group in _Matcher(before, after, deadline).get_grouped_opcodes(_CONTEXT):
        (_, first, _, first_new, _), (_, _, last, _, last_new) = group[0], group[-1]
        lines.append(b"@@ -%s +%s @@\n" % (_span(first, last), _span(first_new, last_new)))
        for tag, start, end, start_new, end_new in group:
            lines += _marked(b" " if tag == "equal" else b"-", before[start:end])
            lines += _marked(b"+", after[start_new:end_new]) if tag != "equal" else []
    if not lines:
        return ""
    head = f"--- {_name('a', path, old)}\n+++ {_name('b', path, new)}\n"
    return head + b"".join(lines).decode(errors="replace")


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> list[bytes]:
    unended = b"\n\\ No newline at end of file\n"
    return [mark + line + (b"" if line.endswith(b"\n") else unended) for line in lines]


def _name(side: str, path: str, content: bytes | None) -> str:
    if content is None:
        return "/dev/null"
    # A newline in a name must not pass for a line of the diff.
    escaped = "".join(f"\\{ord(c):03o}" if c < " " or c in '"\\' else c for c in path)
    return f"{side}/{path}" if escaped == path else f'"{side}/{escaped}"'
