"""Which folders still hold just what the last snapshot saw. Finding that out reads no file."""

import os

from app.files.beneath import closing, open_folder
from app.snapshots import known


class Intact:
    def __init__(self, root: int, folders: dict[bytes, known.Folder]) -> None:
        self._root, self._folders = root, folders
        self._verdicts: dict[bytes, bool] = {}

    def holds(self, path: str, tree: bytes | None) -> bool:
        """Whether all beneath the folder is as in `tree`. False where that is in doubt."""
        seen = self._folders.get(top := os.fsencode(path))
        if not seen or seen.tree != tree:
            return False
        if top not in self._verdicts:
            below = [(top, self._children(top))]
            for _, children in below:
                below += [(child, self._children(child)) for child in children]
            for key, children in reversed(below):
                inner = all(map(self._verdicts.__getitem__, children))
                self._verdicts[key] = inner and self._is_as_seen(key)
        return self._verdicts[top]

    def _children(self, key: bytes) -> list[bytes]:
        seen, prefix = self._folders.get(key), key and key + b"/"
        return [prefix + name for name in known.split_raw(seen.subfolders)] if seen else []

    def _is_as_seen(self, key: bytes) -> bool:
        if not (seen := self._folders.get(key)):
            return False
        try:
            with closing(open_folder(self._root, os.fsdecode(key))) as fd:
                names = known.split_raw(seen.names)
                same_names = known.stamp_of(os.fstat(fd)) == seen.stamp
                return same_names and known.stamps_now(fd, names) == seen.stamps
        except OSError:
            return False  # The comparison then meets that fault itself.
