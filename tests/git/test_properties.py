"""From any tree to any other."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.git.repo import git, tree

pytestmark = pytest.mark.one_database

# Few names, so that a file often takes the place of a folder or a link.
_NAMES = st.sampled_from(["a", "b c", "*", "é\n", os.fsdecode(b"\xff")])
_CONTENTS = st.sampled_from([b"", b"x\n", b"x\r\ny", b"\0\xff", b"--- a\n+++ b\n"])
_LEAVES = st.tuples(_CONTENTS, st.booleans()) | st.sampled_from(["nowhere", "elsewhere"])
_TREES = st.dictionaries(_NAMES, _LEAVES | st.dictionaries(_NAMES, _LEAVES, min_size=1), max_size=4)


def lay_out(folder, entries):
    for path in folder.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, entry in entries.items():
        path = folder / name
        if isinstance(entry, dict):
            path.mkdir()
            lay_out(path, entry)
        elif isinstance(entry, str):
            path.symlink_to(entry)
        else:
            path.write_bytes(entry[0])
            path.chmod(0o755 if entry[1] else 0o644)


@settings(max_examples=30)
@given(old=_TREES, new=_TREES)
def test_patch_stage_unstage_and_discard_agree_with_git(repo, old, new):
    lay_out(repo.root, old)
    repo.commit({})
    before = tree(repo.root)
    lay_out(repo.root, new)
    after, patch = tree(repo.root), repo.patch()
    listed = repo.git("status", "--porcelain=v2", "-z", "--untracked-files=all")
    assert len(repo.status()["files"]) == listed.count("\0")

    repo.do("stage", ".")
    staged = repo.git("write-tree")
    repo.git("add", "-A")
    assert repo.git("write-tree") == staged
    repo.do("unstage", ".")
    assert repo.git("write-tree") == repo.git("rev-parse", "HEAD^{tree}")
    assert repo.do("discard", ".")["files"] == []
    assert tree(repo.root) == before

    git(repo.root, "apply", "--allow-empty", stdin=patch)
    assert tree(repo.root) == after
