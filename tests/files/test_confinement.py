"""Every operation that takes a path, against every kind of path that it must refuse."""

import os
from urllib.parse import quote

import pytest

from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def in_url(path):
    # httpx would resolve `..` before the server saw it.
    return quote(path, safe="").replace(".", "%2E")


READS = {
    "get": lambda ws, path: ws.get(f"files/{in_url(path)}"),
    "download": lambda ws, path: ws.get(f"artifacts/{in_url(path)}"),
    "file_read": lambda ws, path: ws.tool("file_read", path=path),
    "grep_search": lambda ws, path: ws.tool("grep_search", text="old", path=path),
}
LOOKS = {
    "stat": lambda ws, path: ws.get("stat", params={"path": path}),
    "tree": lambda ws, path: ws.get("tree", params={"path": path.removesuffix("/file")}),
    "find_files": lambda ws, p: ws.tool("find_files", pattern="*", path=p.removesuffix("/file")),
}
WRITES = {
    "file_edit": lambda ws, path: ws.tool("file_edit", path=path, old_text="old", new_text="new"),
    "put": lambda ws, path: ws.put(f"files/{in_url(path)}", json={"content": "new"}),
    "upload": lambda ws, path: ws.put(f"artifacts/{in_url(path)}", content=b"new"),
    "file_write": lambda ws, path: ws.tool("file_write", path=path, content="new"),
}
MKDIR = {"mkdir": lambda ws, path: ws.post("mkdir", json={"path": f"{path}2"})}
REMOVALS = {
    "delete": lambda ws, path: ws.delete(f"files/{in_url(path)}"),
    "file_delete": lambda ws, path: ws.tool("file_delete", path=path),
    "move from": lambda ws, path: ws.post("move", json={"from": path, "to": "app/moved"}),
    "move to": lambda ws, path: ws.post("move", json={"from": "app/file", "to": f"{path}3"}),
}
CHANGES = WRITES | MKDIR | REMOVALS
EVERYTHING = READS | LOOKS | CHANGES


def plant(root, *paths):
    for path in ("app/file", *paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("old")


def state(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def all_work(ws, operations, path="app/file"):
    for name, operation in operations.items():
        plant(ws.root, path)
        assert operation(ws, path).is_success, name
        for moved in ("app/moved", f"{path}3"):
            (ws.root / moved).unlink(missing_ok=True)
    plant(ws.root, path)


def all_refused(ws, operations, path, status, code, watched=None):
    before = state(watched or ws.root)
    messages = [refused(operation(ws, path), status, code) for operation in operations.values()]
    assert state(watched or ws.root) == before
    return messages


def test_paths_that_are_not_plainly_inside_are_refused(api):
    ws = api.attach()
    plant(api.host_folder)
    all_work(ws, EVERYTHING)
    outside = [f"{api.host_folder}/app/file", "../app/file", "app/../../app/file", "..\\app\\file"]
    odd = ["C:\\app\\file", "c:/app/file", "\\\\host\\share", "app/file\0", "n" * 256, "n/" * 2050]
    for path in outside + odd[:-1]:
        all_refused(ws, EVERYTHING, path, 400, "invalid_path", api.host_folder)
    refused(ws.tool("file_write", path=f"{odd[-1]}x", content=""), 400, "invalid_path")


def test_a_symlink_in_any_component_is_refused_with_its_target(api):
    ws = api.attach()
    plant(api.host_folder)
    plant(ws.root)
    links = {"out": "../app", "in": "app", "last": "app/file", "dangling": "../nothing"}
    for name, target in links.items():
        (ws.root / name).symlink_to(target)
    for name, target in links.items():
        tried = [(EVERYTHING, f"{name}/file"), (READS | WRITES, name)]
        for operations, path in tried:
            for message in all_refused(ws, operations, path, 400, "invalid_path", api.host_folder):
                assert f"`{target}`" in message
    assert [item["path"] for item in ok(ws.tool("grep_search", text="old"))["items"]] == [
        "app/file"
    ]


def test_hard_links_and_special_files_are_never_opened_but_can_be_deleted(api):
    ws = api.attach()
    plant(api.host_folder)
    os.link(api.host_folder / "app/file", ws.root / "hard")
    os.mkfifo(ws.root / "fifo")
    for name, cause in {"hard": "hard links", "fifo": "special file"}.items():
        for message in all_refused(ws, READS | WRITES, name, 400, "invalid_path"):
            assert cause in message
    found = ok(ws.tool("grep_search", text="old"))
    assert found["items"] == [] and "`hard`" in found["notice"]
    assert ok(ws.tool("grep_search", text="absent")) == found
    for name in ("hard", "fifo"):
        ok(ws.delete(f"files/{name}"), 204)
    assert (api.host_folder / "app/file").read_text() == "old"


def test_deleting_a_link_or_a_folder_with_one_leaves_the_target(api):
    ws = api.attach()
    plant(api.host_folder)
    (ws.root / "folder").mkdir()
    for link in ("link", "folder/link"):
        (ws.root / link).symlink_to(api.host_folder / "app")
    for name in ("link", "folder"):
        ok(ws.delete(f"files/{name}?recursive=true"), 204)
    assert not os.listdir(ws.root)
    assert (api.host_folder / "app/file").read_text() == "old"


def test_mount_modes(ws):
    all_work(ws, EVERYTHING)
    ws.change(mount_mode="write_no_delete")
    all_work(ws, READS | LOOKS | WRITES | MKDIR)
    all_refused(ws, REMOVALS, "app/file", 403, "mount_mode_forbids")
    ws.change(mount_mode="ro")
    all_work(ws, READS | LOOKS)
    all_refused(ws, CHANGES, "app/file", 403, "mount_mode_forbids")


def test_scopes(ws):
    reader = ws.through(ws.api.with_key("workspace:read"))
    writer = ws.through(ws.api.with_key("workspace:write"))
    all_work(reader, READS | LOOKS)
    all_work(writer, CHANGES)
    all_refused(reader, CHANGES, "app/file", 403, "missing_scope")
    all_refused(writer, READS | LOOKS, "app/file", 403, "missing_scope")


@pytest.mark.parametrize("path", [".git/hooks/file", "app/sub/.git/file", ".GIT/file"])
def test_git_data_is_read_but_not_changed(ws, path):
    all_work(ws, EVERYTHING, ".github/file")
    all_work(ws, READS | LOOKS, path)
    all_refused(ws, CHANGES, path, 403, "git_folder_forbidden")
    refused(ws.post("move", json={"from": "app", "to": "x/.git"}), 403, "git_folder_forbidden")


def test_only_allowed_subpaths_are_seen(ws):
    plant(ws.root, "app-old/file", "top", "lib/hidden", "lib/other/file", "lib/core/file")
    all_work(ws, EVERYTHING, "app-old/file")
    ws.change(allow_subpaths=["app", "lib/core"])
    all_work(ws, EVERYTHING)
    for path in ("app-old/file", "top", "lib/hidden", "lib/other/file", "missing"):
        all_refused(ws, EVERYTHING, path, 403, "subpath_forbidden")
    for path in ("app", "lib", "lib/core"):
        refused(ws.delete(f"files/{path}?recursive=true"), 403, "subpath_forbidden")

    def paths(response):
        return [item["path"] for item in ok(response)["items"]]

    assert paths(ws.get("tree")) == ["app", "lib"]
    assert paths(ws.get("tree?path=lib")) == ["lib/core"]
    scans = [
        ws.get("files"),
        ws.tool("find_files", pattern="*"),
        ws.tool("grep_search", text="old"),
    ]
    for scan in scans:
        assert paths(scan) == ["app/file", "lib/core/file"]
