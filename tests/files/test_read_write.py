import os
from contextlib import suppress
from functools import partial

import pytest

from app.auth.caller import operator
from app.errors import ApiError
from app.files import service
from app.workspaces import registry
from tests.support.api import ok, refused


def test_what_is_written_is_read_back(ws):
    written = ws.put("files/src/a.txt", json={"content": "héllo\r\n"})
    assert ok(written) == {"workspace_id": ws.id, "path": "src/a.txt", "content": "héllo\r\n"}
    read = ws.get("files/src/a.txt")
    assert ok(read) == ok(written) | {"lossy": False, "size": 8}
    assert read.headers["ETag"] == written.headers["ETag"]
    assert (ws.root / "src/a.txt").read_bytes() == "héllo\r\n".encode()


def test_each_change_is_audited_without_its_content(ws):
    ok(ws.put("files/a", json={"content": "confidential"}))
    ok(ws.tool("file_edit", path="a", old_text="confidential", new_text="classified"))
    ok(ws.post("mkdir", json={"path": "d"}))
    ok(ws.post("move", json={"from": "a", "to": "d/b"}))
    ok(ws.delete("files/d/b"), 204)
    events = [event for event in ws.api.audit() if event["action"].startswith("file.")]
    assert [(event["action"], event["detail"]["path"]) for event in reversed(events)] == [
        ("file.write", "a"),
        ("file.edit", "a"),
        ("file.mkdir", "d"),
        ("file.move", "a"),
        ("file.delete", "d/b"),
    ]
    assert "confidential" not in str(events) and "classified" not in str(events)


def test_another_tenant_finds_no_files(ws, stranger):
    ok(ws.put("files/a", json={"content": "mine"}))
    alias = {"workspace_id": ws.id}
    assert ok(ws.api.get("/v1/workspace/files", params=alias)) == ok(ws.get("files"))
    refused(stranger.get("/v1/workspace/files", params=alias), 404, "workspace_not_found")
    refused(ws.through(stranger).get("files/a"), 404, "workspace_not_found")


@pytest.mark.one_database
class TestContent:
    def test_invalid_utf8_is_replaced_and_flagged(self, ws):
        (ws.root / "latin").write_bytes(b"caf\xe9")
        (ws.root / "real").write_text("caf\ufffd")
        for name, lossy in (("latin", True), ("real", False)):
            found = ok(ws.get(f"files/{name}"))
            assert (found["content"], found["lossy"]) == ("caf\ufffd", lossy)

    def test_a_file_over_the_read_limit_is_read_in_parts(self, api):
        ws = api.workspace(max_read_bytes=4)
        ok(ws.put("files/a", json={"content": "0123456789"}))
        assert "max_read_bytes (4)" in refused(ws.get("files/a"), 413)
        refused(ws.get("files/a?length=5"), 413)
        for query, content in {"offset=2&length=4": "2345", "offset=7": "789"}.items():
            assert ok(ws.get(f"files/a?{query}"))["content"] == content
        assert ok(ws.get(f"files/a?offset={2**63 - 1}"))["content"] == ""
        refused(ws.get("files/a?offset=-1"), 400)

    def test_a_write_stops_at_its_limit_in_bytes(self, ws):
        ok(ws.put("files/a", json={"content": "é" * 500_000}))
        over = {"content": "é" * 500_000 + "x"}
        assert "1000000" in refused(ws.put("files/new/a", json=over), 413)
        assert os.listdir(ws.root) == ["a"]
        ws.change(max_read_bytes=2_000_000)
        ok(ws.put("files/new/a", json=over))

    @pytest.mark.parametrize(("before", "after"), [(0o600, 0o600), (0o4755, 0o755)])
    def test_a_write_keeps_the_mode(self, ws, before, after):
        (ws.root / "a").touch()
        (ws.root / "a").chmod(before)
        ok(ws.put("files/a", json={"content": "new"}))
        assert (ws.root / "a").stat().st_mode & 0o7777 == after

    @pytest.mark.needs_root
    def test_a_write_keeps_the_owner_and_the_acl(self, ws):
        file, name = ws.root / "a", "system.posix_acl_access"
        file.touch()
        os.chown(file, 1234, 5678)
        # The owner and user 4321 may write; the group, whose mode bits are now the mask, may not.
        acl = "02000000 01000600ffffffff 02000600e1100000 04000000ffffffff 10000600ffffffff"
        os.setxattr(file, name, acl := bytes.fromhex(f"{acl} 20000000ffffffff"))
        ok(ws.put("files/a", json={"content": "new"}))
        assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)
        assert os.getxattr(file, name) == acl

    @pytest.mark.parametrize("size", [4, 2**20 + 1])
    def test_if_match_refuses_a_change_to_another_version(self, api, size):
        ws = api.workspace(max_read_bytes=2**21)

        def put(letter, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            return ws.put("files/d/a", json={"content": letter * size}, headers=headers)

        refused(put("x", If_Match="*"), 412)
        assert not os.listdir(ws.root)
        first = put("a", If_None_Match="*").headers["ETag"]
        assert ws.get("files/d/a?length=1").headers["ETag"] == first
        refused(put("x", If_None_Match="*"), 412)
        refused(put("x", If_Match=f"W/{first}"), 412)
        second = put("b", If_Match=f'"other", {first}').headers["ETag"]
        refused(put("x", If_Match=first), 412)
        ws.out("printf c | dd of=d/a conv=notrunc")
        refused(put("x", If_Match=second), 412)
        refused(ws.delete("files/d/a", headers={"If-Match": second}), 412)
        assert (ws.root / "d/a").read_text() == "c" + "b" * (size - 1)

    def test_a_folder_attached_through_a_symlink_is_read(self, api):
        (real := api.host_folder / "real").mkdir()
        (real / "a").write_text("here")
        (link := api.host_folder / "link").symlink_to(real)
        assert ok(api.attach(link).get("files/a"))["content"] == "here"

    def test_no_descriptor_outlives_an_operation(self, ws):
        ws.out("mkdir -p a/b/c; echo x > a/b/c/1; echo x > a/b/c/2; ln -s a link")
        workspace = registry.lookup(operator(ws.api.tenant_id), ws.id)

        def work():
            service.grep(workspace, "x", limit=1)
            service.find_files(workspace, "*", limit=1)
            service.list_files(workspace, limit=1)
            for path in ("a/b/c/1", "a/new/1", "link/1", "a"):
                for operation in (
                    service.read,
                    service.read_lines,
                    partial(service.write, data=b"x"),
                    partial(service.edit, old_text="y", new_text=""),
                    partial(service.move, given_target="link"),
                ):
                    with suppress(ApiError):
                        operation(workspace, path)
            return len(os.listdir("/proc/self/fd"))

        assert work() >= work()
