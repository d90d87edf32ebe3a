"""Unified diffs that take a bounded time."""

import difflib
import io
import time

_CONTEXT = 3


class _Matcher(difflib.SequenceMatcher[bytes]):
    """difflib can take cubic time. Past the deadline, what is left counts as replaced."""

    deadline: float

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if time.monotonic() > self.deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified(path: str, old: bytes | None, new: bytes | None, deadline: float) -> str:
    """None is a file that is not there. The result is right, but may not be the shortest."""
    before, after = (io.BytesIO(data or b"").readlines() for data in (old, new))
    matcher = _Matcher(None, before, after)
    matcher.deadline = deadline
    lines = []
    for group in matcher.get_grouped_opcodes(_CONTEXT):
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
