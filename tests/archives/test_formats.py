import io
import os
import tarfile
import tempfile
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.archives import formats, tar
from app.archives.members import Member
from app.archives.unpacking import Unpacker
from app.errors import ApiError
from app.files.beneath import closing
from tests.archives.packing import entry, link, tar_of, zip_of

# Unpacking reads the settings, for the free-space floor.
pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("stack")]

paths = st.lists(st.text("ab é数\udce9", min_size=1, max_size=70), min_size=1, max_size=5).map(
    "/".join
) | st.builds(lambda a, b: f"{'a' * a}/{'b' * b}", st.integers(1, 160), st.integers(95, 105))
files = st.lists(
    st.tuples(paths, st.binary(max_size=1100), st.integers(0, 0o777), st.integers(-9, 2**35)),
    max_size=4,
)


@given(files, paths, st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]))
def test_the_reader_agrees_with_tarfile(files, target, dialect):
    entries = [entry(name, data, mode=mode, mtime=mtime) for name, data, mode, mtime in files]
    data = tar_of(link("l", target), *entries, format=dialect)
    members = tar.read(io.BytesIO(data))
    assert next(members).target == target
    assert [(m.name, b"".join(m.content), m.mode, m.mtime) for m in members] == files


@given(files)
def test_tarfile_agrees_with_the_writer(files):
    members = [Member(n, "file", mode, mtime, len(data), [data]) for n, data, mode, mtime in files]
    with tarfile.open(fileobj=io.BytesIO(b"".join(tar.write(members)))) as archive:
        assert [(m.name, archive.extractfile(m).read(), m.mode, m.mtime) for m in archive] == files


def unpack(source, folder):
    with closing(os.open(folder, os.O_DIRECTORY)) as fd:
        Unpacker(fd).unpack(formats.read(source, fd))


SOUND = [
    zip_of({"a/é": b"hello" * 9, "b": b""}),
    *(
        tar_of(entry("é" * 99, b"x"), link("l", "a"), compression=c)
        for c in ("", "gz", "xz", "bz2")
    ),
]


@settings(max_examples=400)
@given(st.sampled_from(SOUND), st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255))))
def test_any_damage_is_a_refusal_and_never_a_crash(sound, changes):
    data = bytearray(sound)
    for place, value in changes[:3]:
        data[place % len(data)] = value
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/in")
        with suppress(ApiError):
            unpack(io.BytesIO(data).read, f"{folder}/in")
        assert os.listdir(folder) == ["in"]


def test_memory_does_not_grow_with_the_archive(tmp_path):
    block = bytes(2**18)
    for kind in ("tar", "tar.gz", "zip"):
        (folder := tmp_path / kind).mkdir()
        big = Member("big", "file", 0o644, 0, 100 * len(block), [block] * 100)
        with tempfile.TemporaryFile() as file:
            tracemalloc.start()
            file.writelines(formats.write([big], kind))
            file.seek(0)
            unpack(file.read, folder)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert (folder / "big").stat().st_size == big.size and peak < 4 * 2**20
