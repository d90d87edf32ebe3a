"""Git's object database, with SHA-256 names, in packs without deltas."""

import hashlib
import io
import os
import struct
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

from dulwich.object_format import SHA256
from dulwich.objects import RawObjectID
from dulwich.pack import Pack, pack_object_header, write_pack_header, write_pack_index_v2
from isal import isal_zlib

from app.errors import Conflict
from app.files.room import Room
from app.models import new_id
from app.snapshots.durable import replacing
from app.snapshots.settings import BELOW_THE_FLOOR

TREE, BLOB = 2, 3
_WORDS = {TREE: b"tree", BLOB: b"blob"}
# Clean-up copies a pack before it deletes it, so this is also the spare room that it needs.
_PACK_BYTES = 256 * 2**20
_SMALL_PACK_BYTES = 32 * 2**20
_MOST_SMALL_PACKS = 12
# What dulwich raises for a file that is not as git would have written it.
_MALFORMED = (AssertionError, LookupError, ValueError, struct.error, zlib.error)


def name_of(kind: int, data: bytes) -> bytes:
    digest = hashlib.sha256(b"%s %d\0" % (_WORDS[kind], len(data)))
    digest.update(data)
    return digest.digest()


EMPTY_TREE = name_of(TREE, b"")


class Damaged(Conflict):
    code = "snapshot_damaged"

    def __init__(self) -> None:
        super().__init__(
            "Part of this workspace's snapshot store is missing or damaged. Use another snapshot, "
            "or ask the operator to bring the store back from a backup."
        )


class _Draft:
    """A pack being written. Nothing finds it until its index is there."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self.stem = f"{folder}/pack-{new_id()}"
        self.file = io.BufferedRandom(io.FileIO(f"{self.stem}.pack", "x+"), 2**20)
        self.entries: dict[bytes, tuple[bytes, int, int]] = {}
        write_pack_header(self.file.write, 0)
        self.size = self.file.tell()

    def append(self, name: bytes, packed: bytes) -> None:
        self.entries[name] = (name, self.size, isal_zlib.crc32(packed))
        self.size += self.file.write(packed)

    def finish(self) -> None:
        self.file.seek(0)
        write_pack_header(self.file.write, len(self.entries))
        self.file.seek(0)
        checksum = hashlib.file_digest(self.file, "sha256").digest()
        self.file.write(checksum)
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()
        index = io.BytesIO()
        write_pack_index_v2(index, sorted(self.entries.values()), checksum)
        with replacing(f"{self.stem}.idx") as file:
            file.write(index.getbuffer())


class Objects:
    """For the holder of the store's lock. What is added and not kept is gone on `close`."""

    def __init__(self, store: str) -> None:
        self.folder = f"{store}/objects/pack"
        self.added_bytes = 0
        self._draft: _Draft | None = None
        self._room = Room(BELOW_THE_FLOOR)
        self._unkept: list[str] = []

    @cached_property
    def _packs(self) -> dict[str, Pack]:
        stems = [path.removesuffix(".idx") for path in self._files() if path.endswith(".idx")]
        return {stem: Pack(stem, object_format=SHA256) for stem in stems}

    def _files(self) -> list[str]:
        try:
            return [f"{self.folder}/{name}" for name in sorted(os.listdir(self.folder))]
        except FileNotFoundError:
            return []

    def add(self, kind: int, data: bytes) -> bytes:
        name = name_of(kind, data)
        drafted = self._draft and name in self._draft.entries
        if not drafted and not self._holder(name):
            header = pack_object_header(kind, None, len(data), SHA256)
            self._append(name, bytes(header) + isal_zlib.compress(data, 1), self._room)
        return name

    def read(self, name: bytes) -> bytes:
        if name == EMPTY_TREE:  # An empty workspace has no pack.
            return b""
        if pack := self._holder(name):
            with suppress(FileNotFoundError, *_MALFORMED):
                kind, data = pack.get_raw(RawObjectID(name))
                if name_of(kind, data) == name:
                    return data
        raise Damaged

    def flush(self) -> None:
        """Make what was added readable and durable."""
        if self._draft:
            self._draft.finish()
            self._packs[self._draft.stem] = Pack(self._draft.stem, object_format=SHA256)
            self._draft = None

    def keep(self) -> None:
        self.flush()
        self._unkept.clear()

    def discard(self) -> None:
        if self._draft:
            with suppress(OSError):  # The disk may be full, and the pack is not wanted.
                self._draft.file.close()
            self._draft = None
        while self._unkept:
            self._delete(self._unkept.pop())

    def close(self) -> None:
        self.discard()
        for pack in vars(self).get("_packs", {}).values():
            pack.close()

    def size(self) -> int:
        return sum(map(os.path.getsize, self._files()))

    def sizes(self) -> dict[bytes, int]:
        """What each object takes on disk, with its line in the index."""
        return {name: size + 40 for stem in self._packs for name, _, size in self._spans(stem)}

    def sweep(self, live: Container[bytes], tolerated: float = 0) -> None:
        """Drop all other objects from each pack of which they are over the tolerated share."""
        for path in self._files():
            if os.path.splitext(path)[0] not in self._packs:
                os.unlink(path)  # A killed process left it.
        shares = []
        for stem in self._packs:
            dead = sum(size for name, _, size in self._spans(stem) if name not in live)
            shares.append((dead / os.path.getsize(f"{stem}.pack"), stem))
        # The emptiest first: on a full disk, they make the room for copying the others.
        for share, stem in sorted(shares, reverse=True):
            if share > tolerated:
                self._rewrite([stem], live)

    def merge(self) -> None:
        """Every look-up asks every pack, so keep them few. Large ones are seldom copied."""
        sized = sorted((os.path.getsize(f"{stem}.pack"), stem) for stem in self._packs)
        small = [pair for pair in sized if pair[0] < _SMALL_PACK_BYTES]
        if len(small) > _MOST_SMALL_PACKS:
            while len(small) > 2 and small[-1][0] > sum(size for size, _ in small[:-1]):
                small.pop()
            self._rewrite([stem for _, stem in small], None)

    def _holder(self, name: bytes) -> Pack | None:
        try:
            for pack in self._packs.values():
                if RawObjectID(name) in pack:
                    return pack
        except _MALFORMED as error:
            raise Damaged from error
        return None

    def _append(self, name: bytes, packed: bytes, room: Room | None = None) -> None:
        if not self._draft:
            self._draft = _Draft(self.folder)
            self._unkept.append(self._draft.stem)
        if room:  # Clean-up passes none: it frees more than it takes.
            room.spend(self._draft.file.fileno(), len(packed))
        if name not in self._draft.entries:
            self._draft.append(name, packed)
            self.added_bytes += len(packed)
        if self._draft.size >= _PACK_BYTES:
            self.flush()

    def _spans(self, stem: str) -> Iterator[tuple[bytes, int, int]]:
        """Each object's name, offset and packed size."""
        starts = sorted((at, bytes(name)) for name, at, _ in self._packs[stem].index.iterentries())
        starts.append((os.path.getsize(f"{stem}.pack") - SHA256.oid_length, b""))
        return ((name, at, end - at) for (at, name), (end, _) in pairwise(starts))

    def _rewrite(self, stems: list[str], live: Container[bytes] | None) -> None:
        for stem in stems:
            with open(f"{stem}.pack", "rb") as file:
                for name, offset, size in self._spans(stem):
                    if live is None or name in live:
                        file.seek(offset)
                        self._append(name, file.read(size))
        self.keep()
        for stem in stems:
            self._delete(stem)

    def _delete(self, stem: str) -> None:
        if pack := self._packs.pop(stem, None):
            pack.close()
        for suffix in (".idx", ".pack"):
            with suppress(FileNotFoundError):
                os.unlink(stem + suffix)
