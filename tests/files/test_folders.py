import os
from datetime import datetime

import pytest

from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def pages(ws, route, **query):
    found = [ok(ws.get(route, params=query))]
    while cursor := found[-1]["next_cursor"]:
        found.append(ok(ws.get(route, params=query | {"cursor": cursor})))
    return found


def listed(ws, route, **query):
    return [item["path"] for page in pages(ws, route, **query) for item in page["items"]]


def test_every_odd_entry_shows_and_nothing_hangs(ws):
    (ws.root / "dangling").symlink_to("nowhere")
    os.mkfifo(ws.root / "fifo")
    (ws.root / os.fsdecode(b"caf\xe9")).write_text("latin")
    os.utime(ws.root / "fifo", (0, 86400))
    for route in ("tree", "files"):
        latin, dangling, fifo = ok(ws.get(route))["items"]
        assert (latin["path"], latin["type"], latin["size"]) == ("caf\ufffde9", "file", 5)
        assert (dangling["type"], dangling["target"]) == ("symlink", "nowhere")
        assert fifo["type"] == "special"
        assert datetime.fromisoformat(fifo["modified_at"]).timestamp() == 86400
    assert ok(ws.get("stat?path=dangling")) == dangling


def test_a_name_that_is_not_utf8_is_reached_as_it_is_listed(ws):
    names = [b"caf\xe9", b"caf\xe8", "caf\ufffde9".encode(), b"new\nline", b"50% a?#"]
    for name in names:
        (ws.root / os.fsdecode(name)).write_text(name.hex())
    paths = listed(ws, "files", limit=1)
    read = {ok(ws.tool("file_read", path=path))["content"] for path in paths}
    assert read == {name.hex() for name in names}
    refused(ws.put("files/caf%E9", json={"content": ""}), 400, "invalid_path")
    for path in paths:
        ok(ws.tool("file_delete", path=path))
    assert not os.listdir(ws.root)


def test_the_list_filters_in_any_case_and_skips_tool_folders(ws):
    ws.out("mkdir -p Src .git .venv a/node_modules __pycache__; touch Src/Main.py README")
    ws.out("touch .git/x .venv/x a/node_modules/x __pycache__/x E\u0301TE\u0301.txt")
    assert listed(ws, "files") == ["E\u0301TE\u0301.txt", "README", "Src/Main.py"]
    assert listed(ws, "files", q="src/m") == ["Src/Main.py"]
    assert listed(ws, "files", q="été") == ["E\u0301TE\u0301.txt"]
    assert ".git" in listed(ws, "tree")
    refused(ws.get("files?cursor=nonsense"), 400)


def test_a_wide_folder_is_listed_whole_and_in_order(ws):
    ws.out("mkdir 500.d; touch $(seq 1500) 500.d/x")
    numbers = [str(number) for number in range(1, 1501)]
    assert listed(ws, "files", limit=5000) == sorted([*numbers, "500.d/x"])
    assert listed(ws, "tree", limit=700) == sorted([*numbers, "500.d"])


def test_a_move_replaces_only_when_asked(ws):
    ws.out("echo A > a; echo B > b; mkdir empty full; touch full/x")
    for source, target in (("a", "b"), ("full", "empty"), ("a", "a")):
        refused(ws.post("move", json={"from": source, "to": target}), 409, "already_exists")
    refused(ws.post("move", json={"from": "a", "to": "full", "overwrite": True}), 409)
    refused(ws.post("move", json={"from": "full", "to": "full/in/side"}), 400, "invalid_path")
    assert ws.out("cat a b; ls full") == "A\nB\nx\n"
    moved = ok(ws.post("move", json={"from": "a", "to": "b", "overwrite": True}))
    assert moved == {"workspace_id": ws.id, "from": "a", "to": "b"}
    assert ws.out("ls; cat b") == "b\nempty\nfull\nA\n"


def test_a_tree_of_any_depth_is_scanned_with_a_sign_and_deleted(ws):
    code = "import os\nfor _ in range(2200): os.mkdir('d'); os.chdir('d')\nos.mkdir('closed', 0)"
    assert ok(ws.tool("code_exec", code=code))["exit_code"] == 0
    ws.out("touch d/z " + "d/" * 20 + "a " + "d/" * 20 + "z")
    assert listed(ws, "files", limit=1) == ["d/" * 20 + "a", "d/" * 20 + "z", "d/z"]
    assert "too deep" in ok(ws.tool("find_files", pattern="*"))["notice"]
    assert "recursive" in refused(ws.delete("files/d"), 409, "folder_not_empty")
    ok(ws.delete("files/d?recursive=true"), 204)
    assert not os.listdir(ws.root)
    refused(ws.tool("file_delete", path=".", recursive=True), 400, "invalid_path")


def test_a_scan_that_reaches_its_bound_says_so_and_the_list_goes_on(strained):
    ws = strained.workspace()
    ws.out("for d in $(seq 10 29); do mkdir $d; (cd $d; touch $(seq 20)); done; echo hit > 29/last")
    for result in (ws.tool("find_files", pattern="last"), ws.tool("grep_search", text="hit")):
        assert ok(result)["items"] == []
        assert ok(result)["truncated"] and "stopped" in ok(result)["notice"]
    assert not ok(ws.tool("grep_search", text="hit", path="29"))["truncated"]
    *early, last = pages(ws, "files", q="last")
    assert early and all(page["truncated"] for page in early)
    assert [item["path"] for item in last["items"]] == ["29/last"]
    everything = listed(ws, "files", limit=1000)
    assert len(everything) == len(set(everything)) == 401
    ws.out("mkdir wide; cd wide; touch $(seq 101)")
    assert ok(ws.get("tree?path=wide"))["truncated"]
    assert ok(ws.tool("find_files", pattern="none", path="wide"))["truncated"]
