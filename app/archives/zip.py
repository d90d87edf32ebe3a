"""Zip, as Linux, Windows and macOS write it."""

import calendar
import io
import os
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from app.archives.members import (
    CHUNK,
    Kind,
    Member,
    damaged,
    limits,
    too_many_bytes,
    too_many_entries,
)
from app.errors import Invalid
from app.files.names import MAX_PATH_BYTES, quoted

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNIX_SYSTEMS = (3, 19)
_UNICODE_PATH = 0x7075
_DIRECTORY_RECORD = b"PK\x01\x02"
_DIRECTORY_BYTES_PER_ENTRY = 512
RECORD_BYTES = 80  # the most that `write` puts in the directory for an entry, besides its path
_TYPES: dict[Kind, int] = {"file": stat.S_IFREG, "folder": stat.S_IFDIR, "symlink": stat.S_IFLNK}
_KINDS: dict[int, Kind] = {bits: kind for kind, bits in _TYPES.items()}
_EARLIEST, _LATEST = calendar.timegm((1980, 1, 1, 0, 0, 0)), calendar.timegm((2107, 1, 1, 0, 0, 0))


def begins(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def largest_directory() -> int:
    return limits().max_entries * _DIRECTORY_BYTES_PER_ENTRY + 2**20


class _Guarded(io.FileIO):
    """`zipfile` reads the whole directory at once, and makes an object of every record."""

    listing = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.listing and (size or 0) > largest_directory():
            raise too_many_entries()
        data = super().read(size)
        # Its search for the directory reads to the end, where a stored zip may lie.
        if (
            self.listing
            and (size or 0) > 0
            and data.count(_DIRECTORY_RECORD) > limits().max_entries
        ):
            raise too_many_entries()
        return data


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, struct.error) as error:
        raise damaged(str(error)[:200]) from error
    except (EOFError, ValueError, OverflowError) as error:
        raise damaged("an entry cannot be read") from error


def read(fd: int) -> Iterator[Member]:
    file = _Guarded(fd, closefd=False)
    with _faults(), zipfile.ZipFile(file) as archive:
        file.listing = False
        entries, size = archive.infolist(), os.fstat(fd).st_size
        if sum(info.file_size for info in entries) > limits().max_bytes + _link_bytes(entries):
            raise too_many_bytes()
        if sum(info.compress_size for info in entries) > size:
            raise damaged("its entries overlap")
        for info in entries:
            if not 0 <= info.header_offset < size:
                raise damaged("an entry lies outside it")
            yield _member(archive, info)


def _link_bytes(entries: list[zipfile.ZipInfo]) -> int:
    return sum(info.file_size for info in entries if stat.S_ISLNK(info.external_attr >> 16))


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    mode = info.external_attr >> 16 if info.create_system in _UNIX_SYSTEMS else 0
    name = _name(info)
    if not stat.S_IFMT(mode):  # Not from a Unix file system: PowerShell writes backslashes.
        name = name.replace("\\", "/")
    kind = "folder" if name.endswith("/") else _KINDS.get(stat.S_IFMT(mode) or stat.S_IFREG)
    stock = 0o755 if kind == "folder" else 0o644
    member = Member(name, kind or "special", stat.S_IMODE(mode) or stock, _mtime(info))
    if kind in ("file", "symlink"):
        _require_readable(name, info)
        member.content = _content(archive, info)
    if kind == "file":
        member.size = info.file_size
    elif kind == "symlink":
        if info.file_size > MAX_PATH_BYTES:
            raise damaged("a link's target is too long")
        member.target = os.fsdecode(b"".join(member.content))
    return member


def _name(info: zipfile.ZipInfo) -> str:
    name: str = info.orig_filename
    if info.flag_bits & _UTF8_NAME or (name.isascii() and not info.extra):
        return name
    raw, extra = name.encode("cp437"), info.extra
    while len(extra) >= 4:
        tag, length = struct.unpack_from("<HH", extra)
        if tag == _UNICODE_PATH and extra[5:9] == struct.pack("<I", zlib.crc32(raw)):
            return extra[9 : 4 + length].decode()
        extra = extra[4 + length :]
    with suppress(UnicodeDecodeError):
        return raw.decode()  # macOS writes UTF-8 without setting the flag.
    return name


def _mtime(info: zipfile.ZipInfo) -> float:
    # The time zone is unknown, and files from the future confuse build tools.
    year, month, *rest = info.date_time
    return min(calendar.timegm((year, min(max(month, 1), 12), *rest)), time.time())


def _require_readable(name: str, info: zipfile.ZipInfo) -> None:
    if info.flag_bits & _ENCRYPTED:
        fault = "is encrypted. Make the zip without a password"
    elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        fault = f"is packed by method {info.compress_type}. Make the zip with Deflate, or a tar"
    else:
        return
    raise Invalid(f"{quoted(name[:300])} {fault}.", "invalid_archive")


def _content(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    with _faults(), archive.open(info) as file:
        while chunk := file.read(CHUNK):
            yield chunk


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any, /) -> int:
        self.pieces.append(data)
        return len(data)

    def drain(self) -> list[bytes]:
        pieces, self.pieces = self.pieces, []
        return pieces


def write(members: Iterable[Member]) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for member in members:
            with _begin(archive, member) as file:
                for chunk in [os.fsencode(member.target)] if member.target else member.content:
                    file.write(chunk)
                    yield from sink.drain()
            yield from sink.drain()
    yield from sink.drain()


def _begin(archive: zipfile.ZipFile, member: Member) -> IO[bytes]:
    name = f"{member.name}/" if member.kind == "folder" else member.name
    info = zipfile.ZipInfo(name, time.gmtime(min(max(member.mtime, _EARLIEST), _LATEST))[:6])
    info.external_attr = (_TYPES[member.kind] | member.mode) << 16
    info.file_size = member.size
    info.compress_type = zipfile.ZIP_DEFLATED
    return archive.open(info, "w")
