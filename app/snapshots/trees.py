"""Folders and files as git objects.

A git tree has no room for exact modes, and git refuses the name `.git`. So an entry's name in the
tree is `KIND:MODE:NAME`.
"""

import os
import stat
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal, cast

from dulwich.objects import ObjectID, parse_tree, serialize_tree, sorted_tree_items
from msgspec import Struct

from app.snapshots.objects import BLOB, TREE, Objects

# A larger file is a tree of parts: memory stays flat, and a log that grows shares its start.
PART_BYTES = 2**20
ZEROS = bytes(PART_BYTES)

Reason = Literal["unreadable", "too_large", "too_deep", "special"]
Kind = Literal["folder", "file", "hardlinked", "link"] | Reason
Add = Callable[[int, bytes], bytes]
_PLAIN_FILE = stat.S_IFREG | 0o644


class Entry(Struct, array_like=True, frozen=True, gc=False):
    kind: Kind
    mode: int
    content: bytes
    is_tree: bool = True

    @property
    def is_file(self) -> bool:
        return self.kind in ("file", "hardlinked")

    @property
    def is_skipped(self) -> bool:
        return not self.is_file and self.kind not in ("folder", "link")


def add_folder(add: Add, entries: dict[str, Entry]) -> bytes:
    items = {
        os.fsencode(f"{entry.kind}:{entry.mode:o}:{name}"): (
            stat.S_IFDIR if entry.is_tree else _PLAIN_FILE,
            ObjectID(entry.content.hex().encode()),
        )
        for name, entry in entries.items()
    }
    return add(TREE, b"".join(serialize_tree(sorted_tree_items(items, False))))


def read_folder(objects: Objects, tree: bytes) -> dict[str, Entry]:
    entries = {}
    for label, is_tree, content in members(objects, tree):
        kind, mode, name = os.fsdecode(label).split(":", 2)
        entries[name] = Entry(cast(Kind, kind), int(mode, 8), content, is_tree)
    return entries


def members(objects: Objects, tree: bytes) -> Iterator[tuple[bytes, bool, bytes]]:
    for label, mode, content in parse_tree(objects.read(tree), len(tree)):
        yield label, mode == stat.S_IFDIR, bytes.fromhex(content.decode())


def add_parts(add: Add, parts: Iterator[bytes]) -> bytes:
    items, zeros = [], b""
    for number, part in enumerate(parts):
        if part is ZEROS:
            content = zeros = zeros or add(BLOB, part)
        else:
            content = add(BLOB, part)
        items.append((b"%08d" % number, _PLAIN_FILE, ObjectID(content.hex().encode())))
    return add(TREE, b"".join(serialize_tree(items)))


def read_parts(objects: Objects, entry: Entry) -> Iterator[bytes]:
    if not entry.is_tree:
        return iter([objects.read(entry.content)])
    return (objects.read(content) for _, _, content in members(objects, entry.content))


def finder(objects: Objects, tree: bytes) -> Callable[[str], Entry | None]:
    """Gives the entry at a path, or that of the skipped folder in which the path lies."""
    read = cache(partial(read_folder, objects))

    def find(path: str) -> Entry | None:
        entry: Entry | None = Entry("folder", 0, tree)
        for name in filter(None, path.split("/")):
            if entry and not entry.is_skipped:
                entry = read(entry.content).get(name) if entry.kind == "folder" else None
        return entry

    return find


def reach(objects: Objects, tree: bytes, known: set[bytes], found: set[bytes]) -> None:
    """Add a tree and all under it to `found`, other than what is `known`."""
    pending = [(tree, True)]
    while pending:
        name, is_tree = pending.pop()
        if name not in known and name not in found:
            found.add(name)
            if is_tree:
                pending += [(content, inner) for _, inner, content in members(objects, name)]
