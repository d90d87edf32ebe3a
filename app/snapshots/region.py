"""The part of a workspace that a snapshot, a comparison or a restore concerns."""

from collections.abc import Iterable, Sequence

from sandboxd import paths


class Region:
    """What lies within every one of the lists. An empty list stands for everything."""

    def __init__(self, *lists: Sequence[str]) -> None:
        tops: Sequence[str] | None = None
        for listed in filter(None, lists):
            tops = listed if tops is None else _within(tops, listed) + _within(listed, tops)
        self.tops = {""} if tops is None else set(tops)
        self._leading = {top[:at] for top in self.tops for at, c in enumerate(top) if c == "/"}

    def covers(self, path: str) -> bool:
        if "" in self.tops:
            return True
        while path and path not in self.tops:
            path = path.rpartition("/")[0]
        return bool(path)

    def narrow(self, folder: str, names: Iterable[str]) -> list[str]:
        """Those of a folder's names that are in the region, or on the way to it."""
        if self.covers(folder):
            return list(names)
        return [n for n in names if (p := joined(folder, n)) in self.tops or p in self._leading]


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _within(candidates: Sequence[str], folders: Sequence[str]) -> list[str]:
    return [path for path in candidates if any(paths.within(path, f) for f in folders)]
