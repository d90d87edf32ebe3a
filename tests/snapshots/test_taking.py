import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.snapshots import service
from scripts.lab.processes import wait_for
from tests.snapshots.support import (
    changes,
    git,
    listed,
    picture,
    restore,
    served,
    store_of,
    stored_bytes,
    take,
)
from tests.support.api import ok, refused

one_database = pytest.mark.one_database


def test_each_route_has_its_scope_and_tenant(api, ws, stranger):
    one = f"snapshots/{take(ws)}"
    needs = [
        ("GET", "snapshots", "read"),
        ("GET", one, "read"),
        ("GET", f"{one}/changes", "read"),
        ("POST", "snapshots", "write"),
        ("POST", f"{one}/restore", "review"),
        ("DELETE", one, "review"),
    ]
    refused(stranger.workspace().get(f"{one}/changes"), 404, "snapshot_not_found")
    for method, path, scope in needs:
        others = [f"workspace:{s}" for s in ("read", "write", "execute", "review") if s != scope]
        refused(ws.through(api.with_key(*others)).request(method, path), 403, "missing_scope")
        refused(ws.through(stranger).request(method, path), 404, "workspace_not_found")
        assert ws.through(api.with_key(f"workspace:{scope}")).request(method, path).is_success
    refused(ws.get(one), 404, "snapshot_not_found")
    logged = [len(api.audit(action=f"snapshot.{verb}")) for verb in ("take", "restore", "delete")]
    assert logged == [2, 1, 1]


@one_database
def test_the_list_is_newest_first_and_paged(ws):
    made = [take(ws, label=label) for label in (" één ", None, "3")]
    first = ok(ws.get("snapshots", params={"limit": 2}))
    items = first["items"] + listed(ws, cursor=first["next_cursor"])
    assert [item["snapshot_id"] for item in items] == made[::-1]
    assert [item["label"] for item in items] == ["3", None, "één"]
    refused(ws.get("snapshots", params={"cursor": "x"}), 400)


@one_database
def test_content_is_stored_once_and_out_of_a_commands_reach(ws):
    ws.out("head -c 3000000 /dev/urandom > a")
    take(ws)
    once = stored_bytes(ws)
    ws.out("cp a b; echo more >> a")
    take(ws)
    assert once > 3_000_000 and stored_bytes(ws) < once + 1_000_000
    assert ws.sh(f"ls {store_of(ws)}")["exit_code"] != 0


@one_database
def test_git_itself_reads_the_store(ws):
    ws.out("mkdir .git empty a a.b; echo hello > .git/f; touch a/f a.b/f; chmod 640 .git/f")
    for number in range(16):  # enough for packs to be merged
        (ws.root / "n").write_text(str(number))
        take(ws)
    store = store_of(ws)
    tree = json.loads((store / "snapshots.json").read_text())["snapshots"][-1]["tree"]
    assert len(list(store.glob("objects/pack/*.idx"))) < 13
    git(store, "fsck", "--full", "--strict", tree)
    folder = git(store, "ls-tree", "--name-only", tree).split()
    name = next(name for name in folder if name.endswith(":.git"))
    assert git(store, "cat-file", "blob", f"{tree}:{name}/file:640:f") == "hello\n"


@one_database
def test_a_change_that_hides_from_mtime_is_seen(ws):
    ws.out("mkdir d e; echo 1111 | tee d/f e/f; touch -d 2400-01-01 e/f; touch -r d/f mark")
    settled = time.time() + 2.1
    wait_for(lambda: time.time() > settled)
    first = take(ws)
    ws.out("echo 2222 > d/f; touch -r mark d/f")
    assert list(changes(ws, first)) == ["d/f"]
    second = take(ws)
    restore(ws, first)
    assert ws.out("cat d/f") == "1111\n"
    restore(ws, second)
    assert ws.out("cat d/f") == "2222\n"


@one_database
def test_several_processes_lose_no_snapshot(ws):
    workspace = served(ws)

    def write_and_take(number):
        (ws.root / str(number)).write_text(str(number))
        return take(ws) if number % 2 else service.take(workspace)["snapshot_id"]

    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(write_and_take, range(24)))
    assert {item["snapshot_id"] for item in listed(ws)} == set(made)
    for number in (0, 11, 23):
        restore(ws, made[number])
        assert (ws.root / str(number)).read_text() == str(number)


@one_database
def test_damage_is_named_and_never_restored(ws):
    ws.out("head -c 100000 /dev/urandom > f; mkdir -m 755 later; echo sound > later/g")
    good = take(ws)
    (pack,) = store_of(ws).glob("objects/pack/*.pack")
    with pack.open("r+b") as file:
        file.seek(50_000)
        file.write(b"damage")
    ws.out("echo present > f; rm -r later")
    assert "`f`" in refused(ws.post(f"snapshots/{good}/restore"), 409, "snapshot_damaged")
    contents = {path: content for path, (_, content) in picture(ws.root).items()}
    assert contents == {"f": b"present\n", "later": None, "later/g": b"sound\n"}

    (store_of(ws) / "snapshots.json").write_text("{")
    refused(ws.post("snapshots"), 409, "snapshot_damaged")
    assert pack.exists()


_NAMES = st.sampled_from(["a", "b", "a.b", ".git", "c:7:\n", "\udce9"])
_LEAVES = st.tuples(st.sampled_from([0o644, 0o755, 0o400]), st.binary(max_size=2)) | _NAMES
_FOLDERS = st.recursive(
    st.dictionaries(_NAMES, _LEAVES, max_size=3),
    lambda inner: st.dictionaries(_NAMES, _LEAVES | inner, max_size=4),
    max_leaves=6,
)


def _build(folder, tree):
    for name, node in tree.items():
        if isinstance(node, dict):
            (folder / name).mkdir()
            _build(folder / name, node)
        elif isinstance(node, str):
            (folder / name).symlink_to(node)
        else:
            (folder / name).write_bytes(node[1])
            (folder / name).chmod(node[0])


def _replace_with(root, tree):
    for entry in os.scandir(root):
        (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
    _build(root, tree)
    return picture(root)


@one_database
@settings(max_examples=30)
@given(one=_FOLDERS, other=_FOLDERS)
def test_any_tree_turns_into_any_other_and_back(ws, one, other):
    first, snapshot = _replace_with(ws.root, one), take(ws)
    second = _replace_with(ws.root, other)
    differing = {path for path in first | second if first.get(path) != second.get(path)}
    assert len(changes(ws, snapshot)) == len(differing)
    undo = restore(ws, snapshot)["undo_snapshot_id"]
    assert picture(ws.root) == first
    restore(ws, undo)
    assert picture(ws.root) == second
