import errno
import gzip
import os
import socket
import struct
import subprocess
import tarfile
import threading
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from app.archives import flushing
from app.archives.members import Member
from scripts.lab.processes import wait_for
from tests.archives.packing import entry, link, project, tar_of, tree, zip_of
from tests.support.api import Api, ok, refused

pytestmark = pytest.mark.one_database

GOOD = entry("good.txt", b"good")


@pytest.fixture
def ws(api):
    return api.workspace(auto_snapshot=False)


def put(ws, data, **query):
    return ws.put("archive", content=data, params=query)


def leftovers(ws):
    return [*ws.root.iterdir(), *(ws.root.parent / ".imports" / ws.id).glob("*")]


def test_what_tar_and_git_make_arrives_as_it_was(ws, tmp_path):
    source = project(tmp_path / "demo")
    for number, options in enumerate(("--format=gnu", "--format=pax", "-z")):
        data = subprocess.check_output(["tar", "-c", options, "demo"], cwd=tmp_path)
        result = ok(put(ws, data, path=f"new/{number}", strip_components=1))
        assert tree(ws.root / f"new/{number}") == tree(source)
        assert (result["entries"], result["skipped"]) == (len(tree(source)), [])
    assert int((ws.root / "new/0/empty").stat().st_mtime) == int((source / "empty").stat().st_mtime)
    assert ws.out("new/0/bin/run") == "ran\n"

    # GitHub's downloads are the output of `git archive`.
    commit = "rm -r .git; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm."
    subprocess.run(commit, shell=True, cwd=source, check=True)
    wanted = {p: v[1:] for p, v in tree(source).items() if not p.startswith((".git", "nothing"))}
    for kind in ("zip", "tar.gz"):
        command = ["git", "archive", "--prefix=demo-main/", f"--format={kind}", "HEAD"]
        ok(put(ws, subprocess.check_output(command, cwd=source), path=kind, strip_components=1))
        assert {path: value[1:] for path, value in tree(ws.root / kind).items()} == wanted
        assert ws.out(f"{kind}/bin/run") == "ran\n"
    assert "archive.import" in [event["action"] for event in ws.api.audit()]


def test_source_packages_in_other_compressions(ws):
    for compression in ("xz", "bz2"):
        ok(put(ws, iter([tar_of(GOOD, compression=compression)]), path=compression))
        assert (ws.root / compression / "good.txt").read_text() == "good"


def test_zips_from_windows_and_macos(ws):
    def unflagged(raw, **fields):
        stand_in = "#" * len(raw)
        return zip_of({stand_in: b"x"}, **fields).replace(stand_in.encode(), raw)

    ok(put(ws, zip_of({"src\\": b"", "src\\a.txt": b"a\r\n"}, create_system=0), path="win"))
    assert tree(ws.root / "win")["src/a.txt"] == ("0o100644", b"a\r\n", None)
    raw = "данные".encode("cp866")
    field = b"\x01" + struct.pack("<I", zlib.crc32(raw)) + "данные".encode()
    for name, data in {
        "café": unflagged("café".encode("cp437"), create_system=0),
        "数据": unflagged("数据".encode()),
        "данные": unflagged(raw, extra=struct.pack("<HH", 0x7075, len(field)) + field),
    }.items():
        ok(put(ws, data, path=name))
        assert os.listdir(ws.root / name) == [name]
    assert ok(put(ws, zip_of({"/": b"", "a": b""}), path="dropbox"))["entries"] == 1
    finder = zip_of({"app/a": b"a", "__MACOSX/app/._a": b"\0\5\x16\7"})
    assert ok(put(ws, finder, path="mac", strip_components=1))["skipped_count"] == 1
    assert os.listdir(ws.root / "mac") == ["a"]


def test_hard_links_become_copies_and_dangerous_bits_go(ws):
    ok(put(ws, tar_of(entry("a", b"x", mode=0o6777), link("b", "./a", tarfile.LNKTYPE))))
    assert ok(ws.get("files/b"))["content"] == "x"
    assert tree(ws.root)["a"][0] == "0o100775"


def test_nothing_is_dropped_without_a_sign(ws):
    data = tar_of(entry("top"), entry("a/x", b"1"), entry("b/x", b"2"))
    assert "strip_components" in refused(put(ws, data, strip_components=2), 400)
    skipped = ok(put(ws, data, strip_components=1))["skipped"]
    assert [item["path"] for item in skipped] == ["top", "b/x"]


def test_an_entry_that_would_land_outside_refuses_the_whole(api, tmp_path):
    (victim := tmp_path / "victim").write_text("mine")
    for ws in (api.workspace(), api.attach()):
        for data in (
            tar_of(GOOD, entry("../out")),
            tar_of(GOOD, entry("a/../../out")),
            tar_of(GOOD, entry(str(victim))),
            tar_of(GOOD, link("door", str(tmp_path)), entry("door/victim")),
            tar_of(GOOD, link("up", ".."), entry("up/deep/out")),
            tar_of(GOOD, link("door", str(tmp_path)), entry("door", type=tarfile.DIRTYPE)),
            tar_of(GOOD, link("copy", str(victim), tarfile.LNKTYPE)),
            tar_of(GOOD, link("l", str(victim)), link("copy", "l", tarfile.LNKTYPE)),
            tar_of(GOOD, entry("pipe", type=tarfile.FIFOTYPE)),
            tar_of(GOOD, entry("x" * 256)),
            zip_of({"good": b"", "..\\out": b""}),
            zip_of({"good": b"", "C:\\out": b""}),
        ):
            for path in ("", "new/folder"):
                refused(put(ws, data, path=path), 400, "invalid_path")
                assert leftovers(ws) == []
        ok(put(ws, tar_of(link("l", str(victim)), entry("l", b"theirs"))))
    assert tree(tmp_path) == {"victim": ("0o100644", b"mine", None)}


def test_a_damaged_archive_is_refused_whole(ws):
    plain = tar_of(GOOD, entry("b", b"b" * 600))
    packed, zipped = gzip.compress(plain), zip_of({"a": b"a", "b": b"content"}, zipfile.ZIP_STORED)
    for data in (
        b"",
        b"hello" * 200,
        plain[:1024],
        plain[:1600],
        plain[:1030] + b"?" + plain[1031:],
        plain + plain,
        packed[:-4],
        packed[:-8] + bytes(4) + packed[-4:],
        zipped[:-30],
        zipped.replace(b"content", b"changed"),
        zip_of({"a": b"a"}, zipfile.ZIP_BZIP2),
    ):
        refused(put(ws, data), 400, "invalid_archive")
        assert leftovers(ws) == []
    assert ok(put(ws, tar_of()))["entries"] == 0


def test_the_folder_must_be_new_or_empty(ws, tmp_path):
    (ws.root / "empty").mkdir()
    (ws.root / "link").symlink_to(tmp_path)
    before = (ws.root / "empty").stat().st_ino
    ok(put(ws, tar_of(GOOD), path="empty"))
    assert (ws.root / "empty").stat().st_ino == before
    big = tar_of(entry("big", bytes(8_000_000)))
    assert "good.txt" in refused(put(ws, big, path="empty"), 409, "folder_not_empty")
    for path in ("link", "link/new", "empty/good.txt", "../out", "/abs"):
        refused(put(ws, tar_of(GOOD), path=path), 400, "invalid_path")
    assert tree(tmp_path) == {}


def test_of_several_imports_to_one_folder_one_wins(api):
    ws = api.attach()
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda n: put(ws, tar_of(entry(f"{n}a"), entry(f"{n}b"))), range(5))
        assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409, 409]
    assert len(leftovers(ws)) == 2


def test_scope_mode_and_subpaths(api, stranger, ws):
    data = tar_of(GOOD)
    refused(put(ws.through(api.with_key("workspace:read")), data), 403)
    refused(put(ws.through(stranger), data), 404)
    refused(put(api.workspace(mount_mode="ro"), data), 403, "mount_mode_forbids")
    ok(put(api.workspace(mount_mode="write_no_delete"), data))
    narrow = api.workspace(allow_subpaths=["app"])
    for path in ("", "app-old"):
        refused(put(narrow, data, path=path), 403, "subpath_forbidden")
    ok(put(narrow, data, path="app"))
    assert set(tree(narrow.root)) == {"app", "app/good.txt"}


def test_an_upload_that_outlasts_its_key_changes_nothing(api, ws):
    writer, data, go_on = api.with_key("workspace:write"), tar_of(GOOD), threading.Event()

    def slowly():
        yield data
        go_on.wait(30)

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(put, ws.through(writer), slowly())
        wait_for(lambda: leftovers(ws), 30)
        ok(api.delete(f"/v1/keys/{writer.key_id}"), 204)
        go_on.set()
        refused(answer.result(), 401)
    assert leftovers(ws) == []


def test_an_upload_that_breaks_off_leaves_nothing(api):
    ws, address = api.attach(), urlsplit(api.stack.url)
    data = tar_of(GOOD, entry("big", bytes(2_000_000)))
    head = f"PUT {ws.url}/archive HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.key}\r\n"
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data[:1_000_000])
        wait_for(lambda: leftovers(ws), 30)
        (staging,) = leftovers(ws)
    wait_for(lambda: not leftovers(ws), 30)
    (staging / "what a crash would leave").mkdir(parents=True)
    ok(put(ws, data))
    assert set(tree(ws.root)) == {"good.txt", "big"}


def test_limits_hold_both_ways(lab, own_stack):
    stack = own_stack(
        PADDOCK_ARCHIVE_MAX_BYTES="30000000",
        PADDOCK_ARCHIVE_MAX_ENTRIES="20",
    )
    ws = Api.new_tenant(lab, stack).workspace(auto_snapshot=False)
    big, part = bytes(30_000_001), entry("a", bytes(15_000_001))
    for setting, data in (
        ("MAX_BYTES", tar_of(entry("big", big), compression="gz")),
        ("MAX_BYTES", zip_of({"big": big})),
        ("MAX_BYTES", tar_of(part, link("b", "a", tarfile.LNKTYPE), compression="gz")),
        ("MAX_BYTES", gzip.compress(big + big, 1)),
        ("MAX_ENTRIES", tar_of(*(entry(str(n)) for n in range(21)))),
        ("MAX_ENTRIES", zip_of({str(n): b"" for n in range(21)})),
        ("MAX_ENTRIES", tar_of(entry("a/" * 20 + "b"))),
    ):
        assert setting in refused(put(ws, data), 413)
        assert leftovers(ws) == []

    ok(put(ws, zip_of({str(n): b"" for n in range(20)}), path="full"))
    ok(put(ws, ws.get("archive?path=full").content, path="again"))
    assert "MAX_ENTRIES" in refused(ws.get("archive"), 413)
    (ws.root / "full/0").write_bytes(big)
    assert "MAX_BYTES" in refused(ws.get("archive?path=full"), 413)


def test_a_write_that_failed_behind_the_unpacking_fails_the_import(monkeypatch):
    outcomes = [OSError(errno.EIO, "reported once")]

    def flush(_fd):
        if outcomes and threading.current_thread() is not threading.main_thread():
            raise outcomes.pop()

    monkeypatch.setattr(flushing, "sync_file_system", flush)
    with pytest.raises(OSError, match="reported once"):
        flushing.durably(list, [Member("large", "file", 0o644, 0, size=2**24)], -1)
