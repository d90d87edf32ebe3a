import os
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.snapshots import diffs
from tests.snapshots.support import changes, take
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

KEY = "AKIA" + "Q7ZP4XW2MB6RT3KD"


def test_each_kind_of_change_is_shown(ws):
    ws.out("mkdir gone; printf 'a\\nb\\n' | tee same edited gone/f mode; ln -s same link")
    good = take(ws)
    ws.out(
        "printf 'a\\nc' > edited; rm -r gone; chmod 700 mode; ln -sf mode link; touch same;"
        "printf '\\0' > binary; yes | head -c 1000001 > large; echo n > \"$(printf 'n\\351')\""
    )
    found = changes(ws, good)
    assert {path: (c["status"], c["type"], c["diff_omitted"]) for path, c in found.items()} == {
        "binary": ("added", "file", "binary"),
        "edited": ("modified", "file", None),
        "gone": ("deleted", "directory", None),
        "gone/f": ("deleted", "file", None),
        "large": ("added", "file", "too_large"),
        "link": ("modified", "symlink", None),
        "mode": ("modified", "file", None),
        "n\ufffde9": ("added", "file", None),
    }
    assert found["edited"]["diff"] == (
        "--- a/edited\n+++ b/edited\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n"
    )
    assert found["gone/f"]["diff"] == "--- a/gone/f\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n"
    assert (found["mode"]["new_mode"], found["mode"]["diff"]) == ("0700", "")
    assert list(changes(ws, good, path="gone")) == ["gone", "gone/f"]


def test_pages_say_that_they_cut_and_miss_nothing(ws):
    good = take(ws)
    ws.out("mkdir -p .git a/b a-b; for d in . .git a a/b a-b; do touch $d/1 $d/2; done")
    seen, query = [], {"limit": 3}
    while True:
        page = ok(ws.get(f"snapshots/{good}/changes", params=query))
        seen += [item["path"] for item in page["items"]]
        assert page["truncated"] == bool(page["next_cursor"])
        if not (cursor := page["next_cursor"]):
            break
        query["cursor"] = cursor
    assert seen == list(changes(ws, good))
    assert len(seen) == 14 and seen[-2:] == [".git/1", ".git/2"]
    refused(ws.get(f"snapshots/{good}/changes", params={"cursor": "é?"}), 400)


def test_a_page_ends_at_its_bound_of_text(ws):
    good = take(ws)
    ws.out("for n in 1 2 3 4 5; do yes 123456789 | head -c 900000 > $n; done")
    page = ok(ws.get(f"snapshots/{good}/changes"))
    assert (len(page["items"]), page["truncated"]) == (3, True)


def test_dlp_covers_both_versions(ws):
    ws.out(f"echo {KEY} | tee removed > far; seq 20 >> far; echo 1 | tee added plain")
    good = take(ws)
    ws.out(f"echo {KEY} > added; echo 2 | tee removed plain; echo 21 >> far")
    assert KEY in changes(ws, good)["removed"]["diff"]

    ws.change(dlp_mode="label")
    found = changes(ws, good)
    assert [hit["class"] for hit in found["removed"]["sensitivity"]] == ["secret.credential"]
    assert found["plain"]["sensitivity"] == []

    ws.change(dlp_mode="deny")
    found = changes(ws, good)
    assert KEY not in str(found) and "+2" in found.pop("plain")["diff"]
    assert [(c["diff"], c["diff_omitted"]) for c in found.values()] == [(None, "dlp_denied")] * 3


def test_a_hard_link_to_another_file_shows_no_content(api):
    ws, outside = api.attach(), api.host_folder / "outside"
    outside.write_text("private")
    before = take(ws)
    os.link(outside, ws.root / "f")
    during = take(ws)
    assert changes(ws, before)["f"]["diff_omitted"] == "hard_links"
    (ws.root / "f").unlink()
    assert changes(ws, during)["f"]["diff_omitted"] == "hard_links"


_TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d"]), max_size=30).map(
    b"".join
)


@settings(max_examples=60)
@given(_TEXTS, _TEXTS, st.sampled_from(["f", 'odd\n"name']), st.sampled_from([-1, 60]))
def test_git_applies_a_diff_even_past_its_deadline(tmp_path, old, new, name, seconds):
    (tmp_path / name).write_bytes(old)
    if diff := diffs.unified(name, old, new, time.monotonic() + seconds):
        command = ["git", "apply", "--whitespace=nowarn", "-"]
        subprocess.run(command, input=diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / name).read_bytes() == new


def test_a_lone_edit_among_repeated_lines_gives_a_short_diff():
    old = b"a\nb\n" * 20_000
    diff = diffs.unified("f", old, old[:40_000] + b"new\n" + old[40_000:], deadline=0)
    assert diff == "--- a/f\n+++ b/f\n@@ -19998,6 +19998,7 @@\n b\n a\n b\n+new\n a\n b\n a\n"
