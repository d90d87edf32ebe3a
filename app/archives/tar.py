"""Tar as a stream: ustar, with the GNU and pax extensions for long names and large files.

`tarfile` spends more on a header than tar does on a whole small file, keeps every header in memory,
and takes an archive that was cut short for a whole one. It still writes the unusual headers.
"""

import os
import struct
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from app.archives.members import CHUNK, Kind, Member, damaged, limits, too_many_entries
from app.errors import Invalid

BLOCK = 512
_END = bytes(BLOCK)
# name, mode, (owner), size, mtime, checksum, type, link, magic, (owner's names, device), prefix
_HEADER = struct.Struct("100s8s16x12s12s8sc100s8s80x155s12x")
_USTAR = b"ustar\x0000"
_BLANK_CHECKSUM = b" " * 8
_LARGEST_OCTAL = 8**11 - 1
_LARGEST_EXTENSION = 2**20
_EXTENSIONS_PER_ENTRY = 3

_TYPES: dict[Kind, bytes] = {"file": b"0", "hardlink": b"1", "symlink": b"2", "folder": b"5"}
_KINDS: dict[bytes, Kind] = {flag: kind for kind, flag in _TYPES.items()}
_KINDS |= {b"\0": "file", b"7": "file"}
_GNU_LONG = {b"L": b"path", b"K": b"linkpath"}
_PAX, _PAX_GLOBAL, _GNU_SPARSE = b"x", b"g", b"S"


def begins(head: bytes) -> bool:
    return head[:BLOCK] == _END or (len(head) >= BLOCK and _adds_up(head[:BLOCK]))


def read(stream: BinaryIO) -> Iterator[Member]:
    try:
        yield from _members(stream)
    except ValueError as error:
        raise damaged("a header cannot be read") from error


def _members(stream: BinaryIO) -> Iterator[Member]:
    extended: dict[bytes, bytes] = {}
    extensions_left = limits().max_entries * _EXTENSIONS_PER_ENTRY
    while (header := _exactly(stream, BLOCK)) != _END:
        if not _adds_up(header):
            raise damaged("a header's checksum is wrong")
        name, mode, length, mtime, _, flag, target, magic, prefix = _HEADER.unpack(header)
        size = _number(length)
        if flag in _GNU_LONG or flag in (_PAX, _PAX_GLOBAL):
            extended |= _extension(stream, flag, size)
            if (extensions_left := extensions_left - 1) < 0:
                raise too_many_entries()
            continue
        name = _text(name)
        if prefix[0] and magic == _USTAR:
            name = _text(prefix) + b"/" + name
        member = Member(
            os.fsdecode(name), _KINDS.get(flag, "special"), _number(mode), _number(mtime), size
        )
        if target[0]:
            member.target = os.fsdecode(_text(target))
        if extended or flag == _GNU_SPARSE:
            _extend(member, extended, flag)
            extended = {}
        if member.size < 0:
            raise ValueError("a negative size")
        if member.kind != "file" or member.name.endswith("/"):
            member.kind, member.size = "folder" if member.kind == "file" else member.kind, 0
        member.content = content = _content(stream, member.size)
        yield member
        for _ in content:
            pass
    # Reading on makes a decompressor verify its checksum.
    while rest := stream.read(CHUNK):
        zeros = len(rest) - len(rest.lstrip(b"\0"))
        if _adds_up(rest[zeros : zeros + BLOCK]):
            raise damaged("another archive follows its end")


def _extension(stream: BinaryIO, flag: bytes, size: int) -> dict[bytes, bytes]:
    if not 0 <= size <= _LARGEST_EXTENSION:
        raise damaged(f"an extended header is over {_LARGEST_EXTENSION} bytes")
    data = b"".join(_content(stream, size))
    if flag in _GNU_LONG:
        return {_GNU_LONG[flag]: _text(data)}
    records, start = {}, 0
    while flag == _PAX and start < size and data[start]:  # Each is "LENGTH key=value\n".
        space = data.index(b" ", start)
        end = start + int(data[start:space])
        if not space < end <= size:
            raise ValueError("a record's length is wrong")
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        if key in (b"path", b"linkpath", b"size", b"mtime"):
            records[key] = value
        elif key.startswith(b"GNU.sparse."):
            records[b"sparse"] = value
        start = end
    return records


def _extend(member: Member, extended: dict[bytes, bytes], flag: bytes) -> None:
    if flag == _GNU_SPARSE or b"sparse" in extended:
        raise Invalid(
            "The archive stores a sparse file. Make it without --sparse (on macOS, with "
            "--no-read-sparse), or as a zip.",
            "invalid_archive",
        )
    member.name = os.fsdecode(extended.get(b"path") or member.name)
    member.target = os.fsdecode(extended.get(b"linkpath") or member.target)
    member.size = int(extended.get(b"size") or member.size)
    member.mtime = float(extended.get(b"mtime") or member.mtime)


def _content(stream: BinaryIO, size: int) -> Iterator[bytes]:
    padding = -size % BLOCK
    while size:
        size -= len(chunk := _exactly(stream, min(size, CHUNK)))
        yield chunk
    _exactly(stream, padding)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise damaged("it ends too early")
    return data


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if field[0] & 0x80:  # Base 256, for what octal cannot hold.
        return int.from_bytes(field[1:]) - (256 ** (len(field) - 1) if field[0] == 0xFF else 0)
    return int(field.strip(b"\0 ") or b"0", 8)


def _sum(header: bytes) -> int:
    # The low half of Adler-32 is the sum of the bytes, exactly so for up to 256 of them.
    return (zlib.adler32(header[:256], 0) & 0xFFFF) + (zlib.adler32(header[256:], 0) & 0xFFFF)


def _adds_up(header: bytes) -> bool:
    stated = header[148:156]
    expected = _sum(header) - sum(stated) + 8 * ord(" ")
    return stated.strip(b"\0 ").lstrip(b"0") == b"%o" % expected


def write(members: Iterable[Member]) -> Iterator[bytes]:
    for member in members:
        yield _header(member)
        yield from member.content
        yield _END[: -member.size % BLOCK]
    yield _END * 2


def _header(member: Member) -> bytes:
    path = f"{member.name}/" if member.kind == "folder" else member.name
    name, flag = os.fsencode(path), _TYPES[member.kind]
    target = os.fsencode(member.target) if member.target else b""
    mtime, prefix = int(member.mtime), b""
    if len(name) > 100 and (slash := name.find(b"/", -101, -1)) > 0:
        prefix, name = name[:slash], name[slash + 1 :]
    fits = len(name) <= 100 and len(prefix) <= 155 and len(target) <= 100 and path.isascii()
    if fits and member.size <= _LARGEST_OCTAL and 0 <= mtime <= _LARGEST_OCTAL:
        numbers = b"%07o" % member.mode, b"%011o" % member.size, b"%011o" % mtime
        header = _HEADER.pack(name, *numbers, _BLANK_CHECKSUM, flag, target, _USTAR, prefix)
        return b"%b%06o\0%b" % (header[:148], _sum(header), header[155:])
    info = tarfile.TarInfo(path)
    info.type, info.mode, info.mtime = flag, member.mode, mtime
    info.size, info.linkname = member.size, member.target
    return info.tobuf(tarfile.PAX_FORMAT)
