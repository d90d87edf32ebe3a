from tests.support.api import ok


def test_what_is_written_is_read_back(ws):
    written = ws.put("files/src/a.txt", json={"content": "héllo\r\n"})
    assert ok(written) == {"workspace_id": ws.id, "path": "src/a.txt", "content": "héllo\r\n"}
    ok(ws.put("files/src/a.txt", json={"content": "héllo\r\n"}))
    read = ws.get("files/src/a.txt")
    assert ok(read) == ok(written) | {"lossy": False, "size": 8}
    assert read.headers["ETag"] == written.headers["ETag"]
    assert (ws.root / "src/a.txt").read_bytes() == "héllo\r\n".encode()
    assert [item["path"] for item in ok(ws.get("files"))["items"]] == ["src/a.txt"]
    assert [item["path"] for item in ok(ws.get("tree"))["items"]] == ["src"]
    ok(ws.delete("files/src?recursive=true"), 204)
    assert not list(ws.root.iterdir())
