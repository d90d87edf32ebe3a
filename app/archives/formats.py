"""From a stream of bytes to members, and back."""

import bz2
import io
import lzma
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from isal import igzip, isal_zlib

from app.archives import tar, zip
from app.archives.members import CHUNK, Format, Member, damaged, limits, too_many_bytes
from app.errors import Invalid
from app.files import beneath
from app.files.room import Room

Read = Callable[[int], bytes]

MEDIA_TYPES: dict[Format, str] = {
    "tar": "application/x-tar",
    "tar.gz": "application/gzip",
    "zip": "application/zip",
}

_FAULTS: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error, lzma.LZMAError)
_GZIP_LEVEL = 4
_XZ_MEMORY = 80 * 2**20  # what `xz -9` needs
# Headers, the longest name and target, and padding.
_OVERHEAD_PER_ENTRY = 12 * 1024


def largest_upload() -> int:
    return limits().max_bytes + (limits().max_entries + 100) * _OVERHEAD_PER_ENTRY


def read(source: Read, scratch: int) -> Iterator[Member]:
    """The first bytes tell the format. A zip's index is at its end, so it waits in `scratch`."""
    head, stream = _opened(source)
    if zip.begins(head) and not tar.begins(head):
        with tempfile.TemporaryFile(dir=beneath.reached(scratch), buffering=0) as file:
            room = Room()
            while chunk := stream.read(CHUNK):
                room.spend(scratch, len(chunk))
                beneath.write_all(file.fileno(), [chunk])
            yield from zip.read(file.fileno())
        return
    for magic, unpacker in _COMPRESSIONS.items():
        if head.startswith(magic) and not tar.begins(head):
            head, stream = _opened(unpacker(stream).read)
            break
    if not tar.begins(head):
        raise Invalid(
            "This is no tar, tar.gz, tar.bz2, tar.xz or zip archive. Over HTTP, send its bytes as "
            "the whole body, as `curl -T FILE` does, and not as a form.",
            "invalid_archive",
        )
    yield from tar.read(stream)


def write(members: Iterable[Member], kind: Format) -> Iterator[bytes]:
    chunks = _gathered(zip.write(members) if kind == "zip" else tar.write(members))
    return _gzipped(chunks) if kind == "tar.gz" else chunks


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Few large sends cost less than many small ones."""
    waiting, size = [], 0
    for piece in pieces:
        waiting.append(piece)
        if (size := size + len(piece)) >= CHUNK:
            yield b"".join(waiting)
            waiting, size = [], 0
    yield b"".join(waiting)


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(_GZIP_LEVEL, wbits=16 + zlib.MAX_WBITS)
    yield from map(packer.compress, chunks)
    yield packer.flush()


class _Metered(io.RawIOBase):
    """Bounds a source, and blames the archive for what goes wrong in reading it."""

    def __init__(self, source: Read) -> None:
        self._source, self._left = source, largest_upload()
        self.head = b""
        while len(self.head) < tar.BLOCK and (more := self._next(tar.BLOCK - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        data, self._unread = self._unread or self._next(len(buffer)), b""
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            data = self._source(size)
        except _FAULTS as error:
            raise damaged(str(error)[:200]) from error
        self._left -= len(data)
        if self._left < 0:
            raise too_many_bytes()
        return data


def _opened(source: Read) -> tuple[bytes, io.BufferedReader]:
    metered = _Metered(source)
    return metered.head, io.BufferedReader(metered, CHUNK)


class _Xz:
    """`lzma.open` cannot limit its memory, and a stream may ask for gigabytes."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._unpacker = lzma.LZMADecompressor(memlimit=_XZ_MEMORY)

    def read(self, size: int) -> bytes:
        while True:
            packed = b""
            if self._unpacker.eof:
                if not (packed := self._next_stream()):
                    return b""
                self._unpacker = lzma.LZMADecompressor(memlimit=_XZ_MEMORY)
            elif self._unpacker.needs_input and not (packed := self._stream.read(CHUNK)):
                raise EOFError("it ends too early")
            if data := self._unpacker.decompress(packed, size):
                return data

    def _next_stream(self) -> bytes:
        """Its first bytes. Parallel packers write several, and zeros may pad each."""
        rest = chain([self._unpacker.unused_data], iter(partial(self._stream.read, CHUNK), b""))
        return next(filter(None, (chunk.lstrip(b"\0") for chunk in rest)), b"")


_COMPRESSIONS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": _Xz,
}
