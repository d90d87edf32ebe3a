"""The panel as a reviewer uses it, checked against what git itself then says."""

import os
import shutil

import pytest

from app.git.schemas import GitStatusSchema
from tests.git.repo import Repo, changes, git, tree
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

ODD_NAMES = [
    "with space",
    "new\nline",
    "-rf",
    "*",
    ":(top)x",
    "q\"\\'",
    "résumé 文件",
    "[a]",
    "t\tab",
]


def test_from_an_empty_folder_to_a_first_commit(ws):
    repo = Repo(ws)
    assert repo.status()["repository"] is False
    assert "git/init" in refused(repo.ask_diff(), 409)
    made = repo.do("init")
    assert (made["repository"], made["branch"], made["head"]) == (True, "main", None)
    assert repo.log() == {"items": [], "next_cursor": None}
    assert repo.diff() == repo.diff(staged=True) == ""
    repo.write({"a.txt": "one\n"})
    assert b"+one" in repo.patch()
    assert changes(repo.do("stage", ".")) == {"a.txt": ("added", None)}
    assert "+one" in repo.diff(staged=True)
    assert changes(repo.do("unstage", "a.txt")) == {"a.txt": (None, "untracked")}
    assert "Nothing is staged" in refused(repo.ask("commit", message="No"), 409)
    repo.do("stage", "a.txt")
    done = repo.do("commit", message="# Begin\n\nWhy", author="Zoë Q <zoe@example.org>")
    assert (done["head"], done["files"]) == (repo.git("rev-parse", "HEAD"), [])
    assert repo.git("log", "--format=%an|%ce|%B") == "Zoë Q|zoe@example.org|# Begin\n\nWhy"
    assert repo.do("init")["head"] == done["head"]
    assert "+one" in repo.diff(commit="HEAD")
    repo.git("fsck", "--strict")
    assert ws.out("git status --short; git log --format=%s") == "# Begin\n"


def test_status_names_each_kind_of_change(repo):
    repo.commit({"gone": "3\n", "kind": "4\n", ".gitignore": "*.log\n"})
    repo.git("branch", "feature/x")
    repo.git("mv", "src/b.txt", "c.txt")
    repo.write({"a.txt": "changed\n", "new/deep/d": "d", "x.log": "ignored"})
    (repo.root / "gone").unlink()
    (repo.root / "kind").unlink()
    (repo.root / "kind").symlink_to("a.txt")
    status = repo.status()
    assert GitStatusSchema().dump(status) == status
    assert status["branches"] == ["feature/x", "main"]
    assert changes(status) == {
        "a.txt": (None, "modified"),
        "c.txt": ("renamed", None),
        "gone": (None, "deleted"),
        "kind": (None, "type_changed"),
        "new/deep/d": (None, "untracked"),
    }
    assert [file["old_path"] for file in status["files"] if file["old_path"]] == ["src/b.txt"]
    repo.do("unstage", "c.txt")
    assert repo.git("diff", "--cached") == ""
    assert "ignored" in refused(repo.ask("stage", "a.txt", "x.log"), 404)
    assert repo.git("diff", "--cached") == ""


def test_a_diff_has_the_sides_that_were_asked_for(repo):
    repo.commit({"a.txt": "committed\n"})
    repo.write({"a.txt": "staged\n"})
    repo.git("add", "a.txt")
    repo.write({"a.txt": "unstaged\n", "src/new": "fresh\n"})
    assert "-staged\n+unstaged\n" in repo.diff()
    assert "-committed\n+staged\n" in repo.diff(staged=True)
    assert "-one\n+unstaged\n" in repo.diff(base="HEAD~1")
    assert "-one\n+staged\n" in repo.diff(base="main^", staged=True)
    assert "-one\n+committed\n" in repo.diff(commit="HEAD")
    assert b"-committed\n+unstaged\n" in repo.patch()
    assert "+fresh" in repo.diff(path="src") and "a.txt" not in repo.diff(path="src")
    assert "fresh" not in repo.diff(staged=True) + repo.diff(path="a.txt")
    for unknown in ("nope", "^main"):
        refused(repo.ask_diff(base=unknown), 404)


def test_git_apply_takes_the_patch_and_looking_changes_nothing(repo, tmp_path):
    repo.commit({"crlf": "a\r\nb\r\n", "old.bin": b"\0\1", "gone": "x\n", "flat": "f\n"})
    git(tmp_path, "clone", repo.root, "copy")
    (repo.root / "gone").unlink()
    (repo.root / "flat").unlink()
    repo.write({"crlf": "a\r\nc\r\n", "old.bin": b"\0\2", "new.bin": bytes(range(256)) * 9})
    repo.write({"empty": "", "latin": b"\xe9", "flat/in": "i\n", "run": "#!/bin/sh\n"})
    repo.write(dict.fromkeys([*ODD_NAMES, os.fsdecode(b"caf\xe9")], "odd\n"))
    (repo.root / "run").chmod(0o755)
    (repo.root / "link").symlink_to("nowhere")
    repo.git("mv", "src/b.txt", "src/c.txt")
    repo.git("rm", "--cached", "a.txt")
    before = tree(repo.root, with_git=True)
    git(tmp_path / "copy", "apply", stdin=repo.patch())
    assert tree(tmp_path / "copy") == tree(repo.root)
    assert ok(repo.ask_diff())["lossy"] is True
    assert repo.status()["files"] and repo.log()["items"]
    assert tree(repo.root, with_git=True) == before


def test_each_odd_name_means_just_that_file(repo):
    repo.write(dict.fromkeys([*ODD_NAMES, os.fsdecode(b"*caf\xe9"), "a"], "odd\n"))
    listed = list(changes(repo.status()))
    assert len(listed) == len(ODD_NAMES) + 2
    for number, name in enumerate(listed):
        assert repo.diff(path=name).count("+odd") == 1, name
        staged = changes(repo.do("stage", name))
        assert [path for path in staged if staged[path][0]] == [name]
        repo.do("unstage", name)
        assert list(changes(repo.do("discard", name))) == listed[number + 1 :]


def test_discard_goes_back_to_what_is_staged_and_spares_ignored_files(repo):
    repo.commit({".gitignore": "*.log\n"})
    repo.write({"a.txt": "staged\n", "out/keep.log": "k"})
    repo.git("add", "a.txt")
    expected = tree(repo.root)
    shutil.rmtree(repo.root / "src")
    repo.write({".gitignore": "*.log\n.env\n", ".env": "ignored when the reviewer looked"})
    repo.write({"a.txt": "later\n", "new/deep/x": "x", "out/y": "y", "src": "file", "told": "t"})
    repo.git("add", "-N", "told")
    left = changes(repo.do("discard", "."))
    assert left == {"a.txt": ("modified", None), ".env": (None, "untracked")}
    (repo.root / ".env").unlink()
    assert tree(repo.root) == expected
    assert not (repo.root / "new").exists()


def test_a_nested_repository_is_neither_removed_nor_silently_left_out(repo):
    git(repo.root, "init", "inner")
    repo.write({"inner/work": "w"})
    assert ok(repo.ask_diff())["nested_repositories"] == ["inner/"]
    assert "inner/" in refused(repo.ask_diff(format="patch"), 409)
    assert "of its own" in refused(repo.ask("discard", "inner/"), 409)
    assert changes(repo.do("discard", ".")) == {"inner/": (None, "untracked")}
    assert (repo.root / "inner/work").exists()


def test_a_patch_does_not_pass_over_a_closed_folder(repo):
    repo.write({"closed/work": "w"})
    (repo.root / "closed").chmod(0)
    assert "closed/" in refused(repo.ask_diff(format="patch"), 409)
    (repo.root / "closed").chmod(0o700)
    assert b"closed/work" in repo.patch()


def test_a_snapshot_that_is_due_undoes_a_discard(ws):
    repo = Repo(ws).begin({"a.txt": "one\n"})
    repo.write({"a.txt": "wanted after all\n", "new": "this too"})
    before = tree(ws.root)
    assert repo.do("discard", ".")["files"] == []
    (snapshot,) = ok(ws.get("snapshots"))["items"]
    ok(ws.post(f"snapshots/{snapshot['snapshot_id']}/restore"))
    assert tree(ws.root) == before


def test_switching_branches_and_a_detached_head(repo):
    assert repo.do("switch", branch="été/1", create=True)["branch"] == "été/1"
    repo.commit({"a.txt": "other\n", "only": "here\n"})
    repo.git("pack-refs", "--all")
    repo.write({"a.txt": "unsaved\n"})
    assert "a.txt" in refused(repo.ask("switch", branch="main"), 409)
    assert (repo.root / "a.txt").read_text() == "unsaved\n"
    repo.do("discard", "a.txt")
    repo.do("switch", branch="main")
    assert sorted(tree(repo.root)) == ["a.txt", "src/b.txt"]
    repo.write({".git/info/exclude": "only\n", "only": "ignored, and precious"})
    assert "only" in refused(repo.ask("switch", branch="été/1"), 409)
    assert "create" in refused(repo.ask("switch", branch="nope"), 404)
    assert "exists" in refused(repo.ask("switch", branch="main", create=True), 409)
    repo.git("switch", "--detach")
    assert repo.status()["branch"] is None
    repo.write({"a.txt": "detached\n"})
    repo.do("stage", "a.txt")
    assert repo.do("commit", message="Loose")["head"] != repo.git("rev-parse", "main")
    assert "Loose" in repo.git("reflog")


def test_a_merge_conflict_is_shown_resolved_and_committed(repo):
    repo.git("switch", "-c", "side")
    repo.commit({"a.txt": "theirs\n"})
    repo.git("switch", "main")
    repo.commit({"a.txt": "ours\n"})
    repo.git("merge", "side", check=False)
    status = repo.do("unstage", ".")
    assert status["operation"] == "merge"
    assert [(file["path"], file["conflicted"]) for file in status["files"]] == [("a.txt", True)]
    assert "+<<<<<<<" in repo.diff() and b"+theirs" in repo.patch()
    assert "a.txt has a conflict" in refused(repo.ask("commit", message="Early"), 409)
    assert "a.txt has a conflict" in refused(repo.ask("discard", "."), 409)
    repo.write({"a.txt": "ours\n"})
    repo.do("stage", "a.txt")
    assert repo.do("commit", message="Merge")["operation"] is None
    assert len(repo.log(limit=1)["items"][0]["parents"]) == 2


def test_history_pages_stay_in_place_while_commits_arrive(repo):
    for number in range(4):
        repo.commit({f"f{number % 2}": str(number)}, f"Step {number}\n\nBody")
    first = repo.log(limit=3)
    repo.commit({}, "Later")
    second = repo.log(limit=3, cursor=first["next_cursor"])
    subjects = [commit["subject"] for commit in first["items"] + second["items"]]
    assert subjects == ["Step 3", "Step 2", "Step 1", "Step 0", "First"]
    assert second["next_cursor"] is None
    assert first["items"][0]["message"] == "Step 3\n\nBody"
    assert [c["subject"] for c in repo.log(path="f1", ref="HEAD~2")["items"]] == ["Step 1"]


def test_line_ends_follow_the_repository_s_own_setting(repo):
    repo.write({"kept": "a\r\n"})
    repo.do("stage", "kept")
    repo.git("config", "core.autocrlf", "true")
    repo.write({"converted": "a\r\n"})
    repo.do("stage", "converted")
    assert [repo.git("cat-file", "-s", f":{name}") for name in ("kept", "converted")] == ["3", "2"]
    repo.write({"converted": "other"})
    repo.do("discard", "converted")
    assert (repo.root / "converted").read_bytes() == b"a\r\n"


def test_sha256_and_shallow_repositories(api, repo):
    other = Repo(api.attach()).begin({"a": "1\n"}, "--object-format=sha256")
    other.write({"b": "2\n", "c": "3\n"})
    assert "+2" in other.diff()
    (other.root / "b").rename(other.root / "b2")  # The last diff's index must not count.
    assert "b/b2" in other.diff() and "b/b\n" not in other.diff()
    other.do("discard", "c")
    other.do("stage", ".")
    assert len(other.do("commit", message="Long ids")["head"]) == 64
    other.git("fsck")
    repo.commit({"a.txt": "2\n"})
    shallow = Repo(api.attach())
    shallow.git("clone", "--depth=1", f"file://{repo.root}", ".")
    assert len(shallow.log()["items"]) == 1


def test_a_file_is_not_staged_without_the_filter_that_would_encrypt_it(repo):
    repo.write({".gitattributes": "*.key filter=git-crypt\n", "a.key": "plain"})
    assert "git-crypt" in refused(repo.ask("stage", "."), 409)
    assert repo.git("diff", "--cached") == ""


@pytest.mark.parametrize("old", ["old.txt", "[o]ld*", os.fsdecode(b"old\xff")])
def test_the_diff_of_a_staged_rename_shows_what_changed(repo, old):
    lines = "".join(f"line {number}\n" for number in range(20))
    repo.commit({old: lines})
    (repo.root / old).unlink()
    repo.write({"new.txt": lines + "slipped in\n", "a.txt": "another change\n"})
    assert changes(repo.do("stage", "."))["new.txt"] == ("renamed", None)
    diff = repo.diff(staged=True, path="new.txt")
    assert "rename to new.txt" in diff and "+slipped in" in diff
    assert "+line" not in diff and "another change" not in diff
    # Patches taken path by path must not remove the old name twice.
    assert b"new file mode" in repo.patch(staged=True, path="new.txt")
