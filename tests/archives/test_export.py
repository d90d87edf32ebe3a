import io
import json
import os
import subprocess
import zipfile

import httpx
import pytest

from scripts.bench.dlp_samples import Samples
from tests.archives.packing import fill, names_in, project, tree
from tests.support.api import ok, refused

one_database = pytest.mark.one_database
TOKEN = Samples().tokens()["GitHub"].encode()


def export(ws, **query):
    response = ws.get("archive", params=query)
    assert response.status_code == 200, response.text
    return response


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip"])
def test_an_export_imports_again(api, ws, kind):
    project(ws.root)
    odd = ["C:/x", "back\\slash", "..\\up", "new\nline", "__MACOSX/kept", " ", "BZh", "a/ b "]
    fill(ws.root, dict.fromkeys(odd + ([] if kind == "zip" else ["caf\udce9"]), b"odd"))
    os.link(ws.root / "README.md", ws.root / "twin")
    os.utime(ws.root / "empty", (-5, -5))
    wanted = tree(ws.root)
    os.mkfifo(ws.root / "pipe")

    response, other = export(ws, format=kind), api.workspace()
    assert response.headers["Content-Disposition"] == f'attachment; filename="test.{kind}"'
    assert response.headers["X-Paddock-Left-Out"] == "1"
    ok(other.put("archive", content=response.content))
    assert tree(other.root) == wanted
    assert "archive.export" in [event["action"] for event in api.audit()]


@one_database
def test_other_programs_read_an_export(ws, tmp_path):
    project(ws.root / "数据")
    response = export(ws, path="数据")
    assert "filename*=UTF-8''%E6%95%B0%E6%8D%AE.tar.gz" in response.headers["Content-Disposition"]
    subprocess.run(["tar", "-xzp"], input=response.content, cwd=tmp_path, check=True)
    assert tree(tmp_path) == tree(ws.root / "数据")
    with zipfile.ZipFile(io.BytesIO(export(ws, format="zip").content)) as archive:
        assert archive.testzip() is None and archive.read("数据/数据 1.csv") == b"a,b\n"


@one_database
def test_exclude(ws):
    paths = ["a.py", "a.pyc", "build/x", "lib/build/y", "lib/node_modules/z", "lib/b.pyc"]
    fill(ws.root / "src", dict.fromkeys(paths, b""))
    found = names_in(export(ws, path="src", exclude=["*.pyc,node_modules", "/build"]).content)
    assert found == {"a.py", "lib", "lib/build", "lib/build/y"}
    assert "exclude" in refused(ws.get("archive", params={"exclude": "[z-a]"}), 400)


@one_database
def test_scope_paths_and_subpaths(api, stranger, tmp_path):
    ws = api.workspace(allow_subpaths=["src/app"], mount_mode="ro")
    fill(ws.root, {"src/app/a": b"", "src/app-old/b": b"", "src/c": b"", "d": b""})
    (ws.root / "src/app/door").symlink_to(tmp_path)
    assert names_in(export(ws).content) == {"src", "src/app", "src/app/a", "src/app/door"}
    refused(ws.get("archive?path=src/app-old"), 403, "subpath_forbidden")
    refused(ws.get("archive?path=src/app/none"), 404)
    for query in ("path=src/app/door", "path=src/app/a", "path=..", "format=rar"):
        refused(ws.get(f"archive?{query}"), 400)
    refused(ws.through(api.with_key("workspace:write")).get("archive"), 403)
    refused(ws.through(stranger).get("archive"), 404)


@one_database
def test_what_cannot_go_is_named_and_left_out_only_on_request(ws):
    fill(ws.root, {"private": b"x", "out/a": b"a"})
    os.link(ws.root / "private", ws.root / "out/linked")
    assert "out/linked" in refused(ws.get("archive?path=out"), 400, "invalid_path")
    response = export(ws, path="out", partial=True)
    assert (names_in(response.content), response.headers["X-Paddock-Left-Out"]) == ({"a"}, "1")
    fill(ws.root, {"caf\udce9": b""})
    assert "tar" in refused(ws.get("archive?format=zip"), 400)


@one_database
def test_dlp_labels_or_withholds(ws):
    fill(ws.root, {"a.py": b"ada@example.org", ".env": TOKEN, "b/.env": TOKEN, "logo": b"\0"})
    assert "X-Paddock-Sensitivity" not in export(ws).headers
    ws.change(dlp_mode="label")
    response = export(ws, format="tar")
    found = json.loads(response.headers["X-Paddock-Sensitivity"])
    assert {item["rule"]: item["count"] for item in found} == {
        "nul_byte": 1,
        "email": 1,
        "github_token": 2,
    }
    assert TOKEN in response.content

    ws.change(dlp_mode="deny")
    refusal = ws.get("archive")
    assert "binary, secret.credential" in refused(refusal, 403, "dlp_denied")
    assert TOKEN not in refusal.content
    response = export(ws, partial=True)
    assert names_in(response.content) == {"a.py", "b"}
    assert response.headers["X-Paddock-Left-Out"] == "3"
    assert names_in(export(ws, exclude=".env,logo").content) == {"a.py", "b"}


@one_database
@pytest.mark.parametrize("change", ["secret", "shrink"])
def test_a_file_that_changes_on_the_way_breaks_the_download(api, change):
    ws = api.workspace(dlp_mode="deny" if change == "secret" else "off")
    fill(ws.root, {"a": b"more than the sockets hold\n" * 2_000_000, "z": b"fine"})
    received = bytearray()
    with api.stream("GET", f"{ws.url}/archive?format=tar") as response:
        fill(ws.root, {"z": TOKEN} if change == "secret" else {"a": b""})
        with pytest.raises(httpx.TransportError):
            for chunk in response.iter_raw():
                received += chunk
    assert TOKEN not in received


@one_database
def test_dlp_does_not_read_a_file_that_is_too_large_to_go(api):
    ws = api.workspace(dlp_mode="label")
    with open(ws.root / "sparse", "wb") as file:
        file.truncate(2**40)
    assert "MAX_BYTES" in refused(ws.get("archive"), 413)
