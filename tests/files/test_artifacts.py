import random
import socket
import time
from urllib.parse import quote

import httpx
import pytest

from app.workspaces.recheck import RECHECK_SECONDS
from scripts.lab.processes import wait_for
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def test_bytes_come_back_exactly_as_an_attachment(ws):
    data = random.Random(0).randbytes(900_000)
    put = ws.put("artifacts/out/数据 1.csv", content=iter([data[:5], data[5:]]))
    assert ok(put) == {"workspace_id": ws.id, "path": "out/数据 1.csv", "size": len(data)}
    got = ws.get("artifacts/out/数据 1.csv")
    assert (got.status_code, got.content, got.headers["ETag"]) == (200, data, put.headers["ETag"])
    assert got.headers["Content-Type"] == "application/octet-stream"
    assert got.headers["Content-Disposition"] == (
        "attachment; filename=\"__ 1.csv\"; filename*=UTF-8''%E6%95%B0%E6%8D%AE%201.csv"
    )


def test_a_name_stays_text_in_the_header(ws):
    name = 'a"\r\nSet-Cookie: x'
    (ws.root / name).touch()
    got = ws.get(f"artifacts/{quote(name)}")
    assert got.status_code == 200 and "Set-Cookie" not in got.headers
    assert got.headers["Content-Disposition"].endswith("a%22%0D%0ASet-Cookie%3A%20x")


def test_ranges(ws):
    etag = ws.put("artifacts/a", content=b"0123456789").headers["ETag"]
    parts = {
        "2-4": (2, 4),
        "0-0": (0, 0),
        "7-": (7, 9),
        "-2": (8, 9),
        "8-99": (8, 9),
        "-99": (0, 9),
    }
    for wanted, (first, last) in parts.items():
        got = ws.get("artifacts/a", headers={"Range": f"bytes={wanted}", "If-Range": etag})
        assert (got.status_code, got.content) == (206, b"0123456789"[first : last + 1])
        assert got.headers["Content-Range"] == f"bytes {first}-{last}/10"
    beyond = ws.get("artifacts/a", headers={"Range": "bytes=10-"})
    assert "10 bytes" in refused(beyond, 416)
    assert beyond.headers["Content-Range"] == "bytes */10"
    stale = ws.get("artifacts/a", headers={"Range": "bytes=2-4", "If-Range": '"other"'})
    assert (stale.status_code, stale.content) == (200, b"0123456789")


def test_the_limits_cover_artifacts(api):
    ws = api.workspace(max_read_bytes=4)
    ok(ws.put("artifacts/a", content=b"0123456789"))
    assert "Range" in refused(ws.get("artifacts/a"), 413)
    assert ws.get("artifacts/a", headers={"Range": "bytes=6-"}).content == b"6789"
    assert ws.request("HEAD", "artifacts/a").headers["Content-Length"] == "10"
    for content in (bytes(1_000_001), bytes(20_000_000), iter([bytes(1_000_001)])):
        refused(ws.put("artifacts/a", content=content), 413)
    refused(ws.put("artifacts/a", content=b"x", headers={"Content-Range": "bytes 0-0/10"}), 400)
    assert (ws.root / "a").read_bytes() == b"0123456789"


@pytest.mark.parametrize(
    "rest", ["Content-Length: 100\r\n\r\npart", "Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n"]
)
def test_an_upload_that_breaks_off_changes_nothing(ws, rest):
    (ws.root / "a").write_text("old")
    head = f"PUT {ws.url}/artifacts/a HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ws.api.key}\r\n"
    with socket.create_connection((ws.api.base_url.host, ws.api.base_url.port)) as connection:
        connection.sendall((head + rest).encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b"HTTP/1.1 400"
    assert [file.read_text() for file in ws.root.iterdir()] == ["old"]


def test_a_download_whose_file_shrinks_does_not_pass_for_whole(api):
    ws = api.workspace(max_read_bytes=2**30)
    ws.out("truncate -s 500M big")
    with api.stream("GET", f"{ws.url}/artifacts/big") as response:
        (ws.root / "big").write_bytes(b"")
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()


def test_a_download_ends_when_dlp_is_turned_on(api):
    ws = api.workspace(max_read_bytes=2**30, auto_snapshot=False)
    with open(ws.root / "binary", "wb") as file:
        file.truncate(200_000_000)  # More than the sockets hold.
    with api.stream("GET", f"{ws.url}/artifacts/binary") as response:
        ws.change(dlp_mode="deny")
        time.sleep(RECHECK_SECONDS)
        with pytest.raises(httpx.TransportError):
            sum(map(len, response.iter_raw()))


@pytest.mark.parametrize(("change", "status"), [("none", 200), ("revoke", 401), ("ro", 403)])
def test_an_upload_does_not_outlast_its_right_to_write(api, ws, change, status):
    writer = api.with_key("workspace:write")

    def body():
        yield b"ne"
        wait_for(lambda: "file.write" in [event["action"] for event in api.audit()], 30)
        if change == "revoke":
            ok(api.delete(f"/v1/keys/{writer.key_id}"), 204)
        elif change == "ro":
            ws.change(mount_mode="ro")
        yield b"w"

    (ws.root / "a").write_text("old")
    ok(ws.through(writer).put("artifacts/a", content=body()), status)
    assert (ws.root / "a").read_text() == ("new" if status == 200 else "old")
