"""Archives with odd entries or damaged bytes."""

import gzip
import io
import os
import stat
import tarfile
import warnings
import zipfile
from pathlib import Path
from random import Random

from scripts.stress.findings import Findings
from scripts.stress.fuzz.oddities import cut, damaged, odd_path
from scripts.stress.fuzz.yard import Yard
from scripts.stress.rig import Rig

_TAR_TYPES = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
    stat.S_IFIFO: tarfile.FIFOTYPE,
    0: tarfile.LNKTYPE,  # In a zip, this is a file from Windows.
}
_ODD_EXTENSIONS = ("0", "-1", "1e999", "nan", "9" * 30, "9" * 5000, "x")

Entry = tuple[str, int, str]  # a name, a mode with its type, and the content or the target


def run(rig: Rig, cases: int, seed: int) -> Findings:
    findings, random = Findings(), Random(seed)
    yard = Yard(rig, findings)
    with yard.watched():
        for number in range(cases):
            entries = _entries(random, yard.outside)
            data = random.choice((_tar, _tar_gz, _zip))(random, entries)
            if fault := _try(yard, random, cut(random, data) if random.random() < 0.1 else data):
                findings.fault(f"case {number}: {fault}")
            yard.clear()
    rig.check_log(findings)
    return findings


def _try(yard: Yard, random: Random, data: bytes) -> str | None:
    if made := random.random() < 0.5:
        (yard.root / "first").mkdir()
    strip = random.choice((0, 0, 0, 1))
    if yard.send("PUT", f"archive?path=first&strip_components={strip}", data) is None:
        left = [path.name for path in yard.root.rglob("*")]
        return None if left == ["first"] * made else f"a refused import left {left}"
    yard.findings.count("imported")
    if not (first := yard.send("GET", "archive?path=first&format=tar")):
        return "what was imported does not export"
    kind = random.choice(("tar.gz", "zip"))
    # Only a zip may be refused, for a name that is not UTF-8.
    exported = yard.send("GET", f"archive?path=first&format={kind}") or first
    if yard.send("PUT", "archive?path=second", exported) is None:
        return f"its {kind} does not import again"
    second = yard.send("GET", "archive?path=second&format=tar")
    return None if second and _held(second) == _held(first) else f"its {kind} imports differently"


def _held(data: bytes) -> set[tuple[object, ...]]:
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return {
            (info.name, info.type, info.mode, info.linkname, data[info.offset_data :][: info.size])
            for info in tar
        }


def _entries(random: Random, outside: Path) -> list[Entry]:
    entries = [
        ("folder", stat.S_IFDIR | 0o755, ""),
        ("folder/file", stat.S_IFREG | 0o644, "text\n" * 200),
        (f"folder/{'n' * 150}/数据", stat.S_IFREG | 0o755, "long"),
        ("out", stat.S_IFLNK | 0o777, str(outside)),
        ("copy", 0o644, "folder/file"),
    ]
    for _ in range(random.choice((0, 0, 1, 1, 3))):
        mode = random.choice([*_TAR_TYPES, stat.S_IFREG]) | random.getrandbits(12)
        entry = (odd_path(random, outside), mode, odd_path(random, outside))
        entries.insert(random.randint(0, len(entries)), entry)
    return entries


def _tar(random: Random, entries: list[Entry]) -> bytes:
    is_gnu, pieces = random.random() < 0.5, []
    for name, mode, text in entries:
        info = tarfile.TarInfo(name)
        info.type, info.mode = _TAR_TYPES[stat.S_IFMT(mode)], mode
        content, info.linkname = (os.fsencode(text), "") if info.isreg() else (b"", text)
        info.size = len(content)
        if random.random() < 0.05:
            info.pax_headers = {random.choice(("size", "mtime")): random.choice(_ODD_EXTENSIONS)}
        header = info.tobuf(tarfile.GNU_FORMAT if is_gnu else tarfile.PAX_FORMAT)
        if random.random() < 0.15:
            header = _damaged_header(random, header)
        pieces += [header, content, bytes(-len(content) % tarfile.BLOCKSIZE)]
    return b"".join(pieces) + bytes(2 * tarfile.BLOCKSIZE)


def _damaged_header(random: Random, header: bytes) -> bytes:
    """In a field that is read, and with the checksum put right so that the damage gets past it."""
    blocks = bytearray(header)
    at = random.randrange(0, len(blocks), tarfile.BLOCKSIZE)
    blocks[at : at + 160] = damaged(random, header[at : at + 160])
    if header[at + 257 : at + 262] == b"ustar":
        blocks[at + 148 : at + 156] = b" " * 8
        blocks[at + 148 : at + 155] = b"%06o\0" % sum(blocks[at : at + tarfile.BLOCKSIZE])
    return bytes(blocks)


def _tar_gz(random: Random, entries: list[Entry]) -> bytes:
    data = gzip.compress(_tar(random, entries), mtime=0)
    return damaged(random, data) if random.random() < 0.3 else data


def _zip(random: Random, entries: list[Entry]) -> bytes:
    with (
        warnings.catch_warnings(action="ignore"),  # of a name that comes twice
        zipfile.ZipFile(out := io.BytesIO(), "w") as archive,
    ):
        for name, mode, text in entries:
            info = zipfile.ZipInfo(name.encode(errors="replace").decode() or "unnamed")
            info.external_attr = mode << 16
            info.compress_type = random.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
            with archive.open(info, "w", force_zip64=random.random() < 0.2) as file:
                file.write(os.fsencode(text))
    return damaged(random, out.getvalue()) if random.random() < 0.7 else out.getvalue()
