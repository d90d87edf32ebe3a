"""What the last snapshot saw, so that the next reads only what changed. It is only a cache."""

import os
from contextlib import suppress
from operator import attrgetter

from isal.isal_zlib import crc32
from msgspec import DecodeError, Struct, msgpack

from app.snapshots.durable import replacing
from app.snapshots.store import Store
from app.snapshots.trees import Entry

Stamp = tuple[int, float, int, int]
# No program can set ctime. mtime is a float, since a program can set one beyond 64 bits.
stamp_of = attrgetter("st_ctime_ns", "st_mtime", "st_size", "st_ino")
encode = msgpack.Encoder().encode
_stamps = msgpack.Decoder(list[Stamp | None]).decode
_entries = msgpack.Decoder(list[Entry]).decode


class Folder(Struct, array_like=True, gc=False):
    """The lists stay encoded: for most folders it is enough to compare them as bytes."""

    stamp: Stamp | None = None  # None, here and in `stamps`: look again next time
    names: bytes = b""  # of all but the subfolders, joined by slashes
    stamps: bytes = encode([])
    entries: bytes = encode([])
    subfolders: bytes = b""
    subtrees: bytes = b""
    tree: bytes = b""
    files: int = 0
    size: int = 0

    def by_name(self) -> dict[str, tuple[Stamp | None, Entry]]:
        seen = zip(_stamps(self.stamps), _entries(self.entries), strict=True)
        return dict(zip(split(self.names), seen, strict=True))


class _Known(Struct, array_like=True):
    subpaths: tuple[str, ...]
    folders: dict[bytes, Folder]


_decode = msgpack.Decoder(_Known).decode


def split(names: bytes) -> list[str]:
    return os.fsdecode(names).split("/") if names else []


def split_raw(names: bytes) -> list[bytes]:
    return names.split(b"/") if names else []


def join(names: list[str]) -> bytes:
    return os.fsencode("/".join(names))


def stamps_now(folder: int, names: list[bytes]) -> bytes | None:
    """Most of a snapshot's time goes here."""
    lstat = os.lstat
    try:
        return encode([stamp_of(lstat(name, dir_fd=folder)) for name in names])
    except FileNotFoundError:
        return None


def load(store: Store, subpaths: tuple[str, ...]) -> dict[bytes, Folder]:
    with suppress(FileNotFoundError, DecodeError), open(f"{store.folder}/known", "rb") as file:
        checksum, data = file.read(4), file.read()
        if checksum == crc32(data).to_bytes(4):
            known = _decode(data)
            # Otherwise clean-up may have deleted objects that it names.
            is_kept = known.folders[b""].tree.hex() in {s.tree for s in store.catalogue.snapshots}
            if is_kept and known.subpaths == subpaths:
                return known.folders
    return {}


def save(store: Store, subpaths: tuple[str, ...], folders: dict[bytes, Folder]) -> None:
    data = encode(_Known(subpaths, folders))
    with replacing(f"{store.folder}/known", sync=False) as file:
        file.writelines((crc32(data).to_bytes(4), data))
