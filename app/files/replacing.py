"""Literal replacement that leaves every other byte alone, and finding a near match."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, islice

_PROBES = 24
_PROBE_BYTES = 8
_PLACES_PER_PROBE = 500


class Text:
    """A file's bytes, matched as if every line ended in LF."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._carriage_only = b"\r" in data and b"\n" not in data
        self.flat = self.flattened(data)

    def flattened(self, text: bytes) -> bytes:
        flat = text.replace(b"\r\n", b"\n")
        return flat.replace(b"\r", b"\n") if self._carriage_only else flat

    def replaced(self, old: bytes, new: bytes) -> bytes:
        """`old` is flattened. New lines end as the line does in which their match starts."""
        if b"\n" not in self.flat:  # The file has no line end to follow.
            return self._data.replace(old, new)
        new = self.flattened(new)
        for ending in (b"\n", b"\r\n", b"\r"):
            if self.flat.replace(b"\n", ending) == self._data:
                return self.flat.replace(old, new).replace(b"\n", ending)
        return self._replaced_among_mixed_ends(old, new)

    def _replaced_among_mixed_ends(self, old: bytes, new: bytes) -> bytes:
        carriages = bytes(len(end[0]) - 1 for end in re.finditer(rb"\r?\n", self._data))
        shift = array("q", accumulate(carriages, initial=0))
        spellings, spanned = (new, new.replace(b"\n", b"\r\n")), old.count(b"\n")
        result, kept = bytearray(), 0
        for at, line in places(self.flat, old, len(old)):
            result += self._data[kept : at + shift[line]]
            result += spellings[carriages[min(line, len(carriages) - 1)]]
            kept = at + len(old) + shift[line + spanned]
        return bytes(result + self._data[kept:])


def places(flat: bytes, sought: bytes, step: int) -> Iterator[tuple[int, int]]:
    """Each match's offset and line, from 0. The next is sought `step` bytes on."""
    line, counted, at = 0, 0, flat.find(sought)
    while at >= 0:
        line, counted = line + flat.count(b"\n", counted, at), at
        yield at, line
        at = flat.find(sought, at + step)


def nearest(flat: bytes, sought: bytes) -> int | None:
    """The line, from 0, where `sought` would best start.

    Small pieces of it vote, the rare ones loudest. Unlike a diff, this takes linear time.
    """
    haystack, votes = flat.lower(), defaultdict[int, float](float)
    for probe, own_line in _probes(sought.lower()):
        found = islice(places(haystack, probe, len(probe)), _PLACES_PER_PROBE)
        lines = {line for _, line in found}
        for line in sorted(lines):
            votes[max(line - own_line, 0)] += 1 + 1 / len(lines)
    return max(votes, key=votes.__getitem__, default=None)


def _probes(sought: bytes) -> list[tuple[bytes, int]]:
    pieces = []
    for number, line in enumerate(sought[:4096].split(b"\n")):
        line = line.strip()
        width = min(max(len(line) // 3, 3), _PROBE_BYTES)
        starts = range(0, max(len(line) - width, 0) + 1, width // 2) if line else ()
        pieces += [(line[start : start + width], number) for start in starts]
    return pieces[:: len(pieces) // _PROBES + 1]
