"""Runs the rules over content of any size, a block at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import re2

from app.dlp.checks import LONGEST_VALUE
from app.dlp.rules import NUL_BYTE, REACH, RULES, Rule

Reader = Callable[[int, int], bytes]  # (size, offset), as os.pread takes them

BLOCK = 16 * 1024
MOST_COUNTED = 1000
_CONTEXT = 1  # the byte before a block decides a word boundary


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 * 2**20
    return options


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


@cache
def _gate() -> Any:
    """Says in one pass which rules are worth running on a block. Mostly none is."""
    gate = re2.Set.SearchSet(_options())
    for rule in RULES:
        gate.Add(rule.pattern.encode())
    gate.Compile()
    return gate


def reader(data: bytes) -> Reader:
    return lambda size, offset: data[offset : offset + size]


def find(read: Reader, wanted: Callable[[Rule], bool]) -> Iterator[tuple[Rule, int]]:
    """Each finding and the offset of its value. `wanted` may change its mind along the way."""
    resume: dict[Rule, int] = {}
    start = 0
    while True:
        base = max(start - _CONTEXT, 0)
        window = read(_CONTEXT + BLOCK + REACH, base)
        last = len(window) < _CONTEXT + BLOCK + REACH
        stop = len(window) if last else start - base + BLOCK
        for rule in (RULES[index] for index in _gate().Match(window) or ()):
            position = max(start, resume.get(rule, 0)) - base
            while wanted(rule) and (match := compiled(rule.pattern).search(window, position)):
                if match.start() >= stop:
                    break
                first, position = match.span(match.re.groups)
                resume[rule] = base + position
                value = window[first : min(position, first + LONGEST_VALUE)]
                if not rule.check or rule.check(value.decode("latin-1")):
                    yield rule, base + first
        if last:
            return
        start += BLOCK


class Tally:
    """Counts findings, up to a point: a million addresses say no more than a thousand."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()

    def wants(self, rule: Rule) -> bool:
        return self._counts[rule.kind, rule.name] < (1 if rule is NUL_BYTE else MOST_COUNTED)

    def add(self, rule: Rule) -> None:
        if self.wants(rule):
            self._counts[rule.kind, rule.name] += 1

    def sensitivity(self) -> list[dict[str, Any]]:
        return [
            {"class": kind, "rule": name, "count": count}
            | ({"capped": True} if count == MOST_COUNTED else {})
            for (kind, name), count in sorted(self._counts.items())
        ]
