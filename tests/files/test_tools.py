import json

import pytest

from app.auth.caller import operator
from app.tools import registry as tools
from app.tools.tool import Call
from app.workspaces import registry
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def plant(ws, files):
    for path, content in files.items():
        (ws.root / path).parent.mkdir(parents=True, exist_ok=True)
        (ws.root / path).write_bytes(content.encode() if isinstance(content, str) else content)


def grep(ws, text, **options):
    items = ok(ws.tool("grep_search", text=text, **options))["items"]
    return [(item["path"], item["line"], item["text"]) for item in items]


def test_file_read_pages_by_lines(ws):
    ok(ws.tool("file_write", path="a", content="one\r\ntwo\x0c\nthree"))

    def read(**options):
        found = ok(ws.tool("file_read", path="a", **options))
        return found["content"], found["total_lines"], found["truncated"], found.get("next_line")

    assert read(start_line=None, max_lines=None) == ("one\r\ntwo\x0c\nthree", 3, False, None)
    assert read(start_line=2, max_lines=1) == ("two\x0c\n", 3, True, 3)
    assert read(start_line=3, max_lines=1) == ("three", 3, False, None)
    assert "only 3 lines" in refused(ws.tool("file_read", path="a", start_line=4), 400)
    ws.change(max_read_bytes=7)
    assert read() == ("one\r\n", 3, True, 2)
    plant(ws, {"a": "ééééé\nend\n"})
    assert read() == ("ééé", 2, True, 2)
    plant(ws, {"a": ""})
    assert read() == ("", 0, False, None)


def test_a_model_gets_a_long_file_in_pieces_that_add_up(ws):
    text = "".join(f"line {number}\n" for number in range(60_000))
    plant(ws, {"a": text})
    call = Call(registry.lookup(operator(ws.api.tenant_id), ws.id), for_model=True)
    pieces = [tools.call(call, "file_read", {"path": "a"})]
    while line := pieces[-1].get("next_line"):
        pieces.append(tools.call(call, "file_read", {"path": "a", "start_line": line}))
    assert len(pieces) > 10 and "".join(piece["content"] for piece in pieces) == text


def test_errors_tell_a_model_what_to_do(ws):
    plant(ws, {"src/a.py": "", "wide": "text".encode("utf-16")})
    assert "`src/a.py`" in refused(ws.tool("file_read", path="/workspace/src/a.py"), 400)
    assert "find_files" in refused(ws.tool("file_read", path="a.py"), 404)
    assert "folder" in refused(ws.tool("file_read", path="src"), 400)
    assert "`src/a.py` is a file" in refused(
        ws.tool("file_write", path="src/a.py/b", content=""), 400
    )
    assert "UTF-16" in ok(ws.tool("file_read", path="wide"))["notice"]
    assert "UTF-16" in ok(ws.tool("grep_search", text="text"))["notice"]
    ws.out("truncate -s 100G sparse")
    refused(ws.tool("file_read", path="sparse"), 413)


def test_find_files_by_glob(ws):
    everything = [
        ".env",
        "a.py",
        "app/[id].tsx",
        "e\u0301.md",
        "src/b.py",
        "src/lib/c.py",
        "src/x.ts",
    ]
    plant(ws, dict.fromkeys([*everything, "node_modules/m/d.py"], ""))

    def find(pattern, **options):
        found = ok(ws.tool("find_files", pattern=pattern, **options))
        return [item["path"] for item in found["items"]] + ["…"] * found["truncated"]

    assert find("*") == find("**") == find("**/*", limit=7) == everything
    assert find("*.py") == find("**/*.py") == ["a.py", "src/b.py", "src/lib/c.py"]
    assert find("./*.py") == ["a.py"]
    assert find("src/*.py") == find("[^ac].py") == ["src/b.py"]
    assert find("src/") == find("src/**/*.{py,ts}") == everything[4:]
    assert find("lib/?.py", path="src") == find("**/lib/**") == ["src/lib/c.py"]
    assert find("[id].tsx") == ["app/[id].tsx"]
    assert find("é.md") == ["e\u0301.md"]
    assert find("*.py", path="node_modules") == ["node_modules/m/d.py"]
    assert find("*", limit=1) == [".env", "…"]
    plant(ws, {"a" * 200: ""})
    assert find("*a" * 100 + "*b") == []
    for pattern in ("../*", "/etc/*", "{a,b}" * 7, "!*.py", "**/" * 40):
        refused(ws.tool("find_files", pattern=pattern), 400)


def test_grep_finds_literal_lines(ws):
    plant(
        ws, {"a.py": "\ufeffa.b a.b\r\naxb\r\nÉté A.B", "d/b.txt": b"\xe9\na.b\n", "bin": "\0a.b"}
    )
    assert grep(ws, "a.b") == [("a.py", 1, "a.b a.b"), ("d/b.txt", 2, "a.b")]
    assert grep(ws, "a.b", glob="*.txt") == grep(ws, "a.b", path="d") == [("d/b.txt", 2, "a.b")]
    assert grep(ws, "A.B", path="d/b.txt", ignore_case=True) == [("d/b.txt", 2, "a.b")]
    assert grep(ws, "éTÉ a.", ignore_case=True) == [("a.py", 3, "Été A.B")]
    assert grep(ws, "axb\nÉté") == [("a.py", 2, "axb")]
    assert not ok(ws.tool("grep_search", text="a.b", limit=2))["truncated"]
    assert ok(ws.tool("grep_search", text="a.b", limit=1))["truncated"]
    ws.change(max_read_bytes=8)
    assert grep(ws, "a.b") == [("a.py", 1, "a.b a.b")]


@pytest.mark.parametrize("ignore_case", [False, True])
def test_grep_misses_nothing_at_the_seams_of_a_large_file(ws, ignore_case):
    shifts = range(-8, 22)
    plant(ws, {f"{n + 10:02}": "\n" * (2**19 + n) + "needle needle\nneedle" for n in shifts})
    expected = [
        (f"{n + 10:02}", 2**19 + n + line, text)
        for n in shifts
        for line, text in ((1, "needle needle"), (2, "needle"))
    ]
    assert grep(ws, "needle", ignore_case=ignore_case) == expected


def test_a_long_line_is_shown_around_its_match(ws):
    plant(ws, {"min.js": "é" * 300_000 + "needle" + "x" * 300_000 + "needle"})
    (item,) = ok(ws.tool("grep_search", text="needle"))["items"]
    assert item["clipped"] and "éneedlex" in item["text"] and len(item["text"]) == 400


def reads(ws):
    """Each asks only for the first line."""
    return [
        ws.get("files/secret?length=5"),
        ws.tool("file_read", path="secret", max_lines=1),
        ws.get("artifacts/secret", headers={"Range": "bytes=0-4"}),
        ws.tool("file_edit", path="secret", old_text="first!", new_text=""),
    ]


def test_dlp_labels_any_part_by_its_whole_file(api):
    ws = api.workspace(dlp_mode="label")
    plant(ws, {"secret": f"first\n{TOKEN}\n"})
    labels = ok(ws.get("files/secret"))["sensitivity"]
    assert "secret.credential" in [label["class"] for label in labels]
    part, lines, artifact, edit = reads(ws)
    assert ok(part)["sensitivity"] == ok(lines)["sensitivity"] == labels
    assert json.loads(artifact.headers["X-Paddock-Sensitivity"]) == labels
    assert edit.json()["error"]["details"]["sensitivity"] == labels
    assert ok(ws.tool("grep_search", text="first"))["sensitivity"] == labels


def test_dlp_denies_every_way_out_and_search_tells_nothing(api):
    ws = api.workspace(dlp_mode="deny")
    plant(ws, {"plain": "first\n", "secret": f"first\n{TOKEN}\n"})
    assert ok(ws.get("files/plain"))["sensitivity"] == []
    for response in [ws.get("files/secret"), *reads(ws)]:
        assert TOKEN not in refused(response, 403, "dlp_denied")
    found = ok(ws.tool("grep_search", text="first", limit=1))
    assert [item["path"] for item in found["items"]] == ["plain"] and not found["truncated"]
    right, wrong = (ok(ws.tool("grep_search", text=text)) for text in (TOKEN[:8], "ghp_nope"))
    assert right == wrong and "DLP" in right["notice"]
