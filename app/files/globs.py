"""Glob patterns, matched a folder at a time, so that a walk enters only what could match."""

import fnmatch
import re
import unicodedata

from app.errors import Invalid
from app.files import names

MAX_ALTERNATIVES = 64
MAX_DEPTH = 32

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# What is left of each alternative, as its parts between slashes.
_Rest = frozenset[tuple[str, ...]]


class Glob:
    """`*`, `?`, `[a-z]`, `{a,b}` and `**`. A pattern with no slash matches a name at any depth."""

    def __init__(self, pattern: str, start: str) -> None:
        alternatives = frozenset(map(_parts, _expanded(pattern)))
        # By depth: for the folder that the walk is in, and for those above it.
        self._rests = {start.count("/") + bool(start): _with_empty_stars(alternatives)}
        self._regexes: dict[str, re.Pattern[str]] = {}
        self._file_regexes: dict[_Rest, re.Pattern[str]] = {}
        self._everywhere = all(len(a) == 2 and a[0] == "**" != a[1] for a in alternatives)

    def enters(self, prefix: str) -> bool:
        """For `Walk`, which asks just before it would enter."""
        depth = prefix.count("/")
        rest = self._rests[depth - 1]
        if not self._everywhere:
            name = prefix[:-1].rpartition("/")[2]
            rest = _with_empty_stars(
                frozenset(
                    parts if parts[0] == "**" else parts[1:]
                    for parts in rest
                    if parts[0] == "**" or (parts[1:] and self._matches(parts[0], name))
                )
            )
        self._rests[depth] = rest
        return bool(rest)

    def matching(self, prefix: str, files: list[str]) -> list[str]:
        """Those of a folder's files that match."""
        rest = self._rests[prefix.count("/")]
        if rest not in self._file_regexes:
            last = [_regex(parts[0]) for parts in rest if len(parts) == 1]
            self._file_regexes[rest] = re.compile("|".join(last) or "(?!)")
        match = self._file_regexes[rest].match
        if "".join(files).isascii():
            return list(filter(match, files))
        return [name for name in files if match(_composed(name))]

    def _matches(self, part: str, name: str) -> bool:
        if part not in self._regexes:
            self._regexes[part] = re.compile(_regex(part))
        return bool(self._regexes[part].match(_composed(name)))


def _expanded(pattern: str) -> list[str]:
    done, waiting = [], [pattern]
    while waiting:
        text = waiting.pop()
        if found := _BRACES.search(text):
            waiting += [
                text[: found.start()] + o + text[found.end() :] for o in found[1].split(",")
            ]
        else:
            done.append(text)
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise Invalid(f"A glob's braces give at most {MAX_ALTERNATIVES} alternatives. Use `*`.")
    return done


def _parts(pattern: str) -> tuple[str, ...]:
    if pattern.startswith("!"):
        raise Invalid("A glob cannot leave files out with `!`. Name those that you want.")
    parts = _composed(names.plain(pattern)).split("/")
    if len(parts) > MAX_DEPTH:
        raise Invalid(f"A glob has at most {MAX_DEPTH} parts between slashes. Use `**`.")
    if pattern.endswith("/"):
        parts = [*filter(None, parts), "**"]
    return tuple(parts if "/" in pattern else ["**", *parts])


def _with_empty_stars(rest: _Rest) -> _Rest:
    """`**` also stands for no folder at all."""
    found = set(rest)
    for parts in rest:
        while parts[0] == "**" and parts[1:]:
            found.add(parts := parts[1:])
    return frozenset(found)


def _regex(part: str) -> str:
    # fnmatch's expressions take time in proportion to the name, however many stars there are.
    # A name such as `[id].tsx` also matches itself.
    return f"{fnmatch.translate(part.replace('[^', '[!'))}|{re.escape(part)}\\Z"


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
