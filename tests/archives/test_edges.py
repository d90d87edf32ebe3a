import io
import lzma

import pytest

from app.archives import exporting, formats
from app.archives.members import limits
from app.errors import Invalid, TooLarge
from tests.archives.packing import entry, tar_of
from tests.snapshots.support import served


def names_in_xz(*streams):
    data = b"".join(lzma.compress(stream, preset=0) + bytes(4) for stream in streams)
    return [member.name for member in formats.read(io.BytesIO(data).read, scratch=-1)]


def test_an_xz_is_read_through_all_its_streams():
    whole = tar_of(entry("a", b"1"), entry("b", b"2"))
    assert names_in_xz(whole[:700], whole[700:]) == ["a", "b"]
    with pytest.raises(Invalid, match="another archive follows"):
        names_in_xz(whole, whole)


@pytest.mark.one_database
def test_no_zip_is_exported_whose_index_an_import_would_refuse(ws, monkeypatch, request):
    ws.out(f"mkdir -p {(deep := '/'.join(['d' * 250] * 15))}; cd {deep}; touch $(seq 380)")
    workspace = served(ws)
    monkeypatch.setenv("PADDOCK_ARCHIVE_MAX_ENTRIES", "400")
    request.addfinalizer(limits.cache_clear)
    limits.cache_clear()
    with pytest.raises(TooLarge, match="as a tar"):
        exporting.prepare(workspace, "", "zip", (), False)
    assert exporting.prepare(workspace, "", "tar", (), False).survey.budget.entries == 395
