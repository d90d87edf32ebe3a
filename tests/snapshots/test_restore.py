import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.snapshots.support import changes, git, listed, picture, reasons, restore, take
from tests.support.api import ok, refused

one_database = pytest.mark.one_database

PROJECT = r"""
git init -q . && git config user.name T && git config user.email t@example.com
mkdir -p src/deep empty/nested node_modules/left readonly shared
echo 'print(1)' > src/main.py; echo node_modules > .gitignore; echo pad > node_modules/left/index.js
printf '#!/bin/sh\n' > run.sh; chmod 750 run.sh
git add -A && git commit -qm first && echo 'print(2)' > src/main.py && git commit -qam second
echo untracked > 'notes 数据.txt'; printf 'a\r\nb\377' > "$(printf 'latin\351')"; echo x > 'a:1:b'
ln -s src/main.py link; ln -s /nowhere dangling; ln -s src folder-link
head -c 2500000 /dev/urandom > src/deep/big.bin; : > src/deep/nothing
echo kept > readonly/file; chmod 444 readonly/file; chmod 555 readonly; chmod 1777 shared
"""


def test_a_wipe_under_write_no_delete_is_undone(ws):
    ws.out(PROJECT)
    before = picture(ws.root)
    ws.change(mount_mode="write_no_delete")
    good = take(ws, label="before the agent")

    ws.out("rm -rf .git/*; chmod -R u+w .; find . -type f -exec truncate -s 0 {} +; echo x > new")
    wrecked = picture(ws.root)
    assert os.listdir(ws.root / ".git") == []
    assert (ws.root / "src/main.py").read_bytes() == b""

    done = restore(ws, good)
    assert picture(ws.root) == before
    assert (done["removed"], done["skipped"]) == (1, [])
    assert ws.out("git fsck --full --strict 2>&1; git log --format=%s") == "second\nfirst\n"
    assert changes(ws, good) == {}

    restore(ws, done["undo_snapshot_id"])
    assert picture(ws.root) == wrecked


@one_database
def test_everything_comes_back_into_an_emptied_folder(api):
    ws = api.attach()
    ws.out(PROJECT)
    before, head = picture(ws.root), git(ws.root, "rev-parse", "HEAD")
    good = take(ws)
    assert picture(ws.root) == before
    ws.out("chmod -R u+w .; find . -mindepth 1 -delete")
    restore(ws, good)
    assert picture(ws.root) == before
    assert git(ws.root, "rev-parse", "HEAD") == head


@one_database
def test_only_the_named_paths_are_restored(ws):
    ws.out("mkdir -p a/b app app-old; for f in a/b/f a/g app/f app-old/f; do echo 1 > $f; done")
    good = take(ws)
    ws.out("rm -r a; ln -s app a; echo 2 | tee app/f app-old/f app/new extra other")
    restore(ws, good, paths=["a/b/f", "./app/", "extra"])
    contents = {path: content for path, (_, content) in picture(ws.root).items() if content}
    assert contents == {"a/b/f": b"1\n", "app/f": b"1\n", "app-old/f": b"2\n", "other": b"2\n"}


@one_database
def test_a_bad_request_changes_nothing(ws):
    good = take(ws)
    ws.out("touch new")
    url = f"snapshots/{good}/restore"
    refused(ws.post(url, json={"paths": ["../x"]}), 400, "invalid_path")
    refused(ws.post(url, json={"paths": []}), 400)
    assert "nwe" in refused(ws.post(url, json={"paths": ["new", "nwe"]}), 404)
    refused(ws.post("snapshots/nonsense/restore"), 404, "snapshot_not_found")
    ws.change(mount_mode="ro")
    refused(ws.post(url), 403, "mount_mode_forbids")
    assert os.listdir(ws.root) == ["new"]
    assert len(listed(ws)) == 1


@one_database
def test_allow_subpaths_bound_a_snapshot_then_and_now(ws):
    ws.out("mkdir -p lib/app lib/app-old; echo 1 | tee lib/app/f lib/app-old/f lib/f top")
    whole = take(ws)
    ws.out("echo 2 | tee lib/app/f lib/app-old/f lib/f top")
    ws.change(allow_subpaths=["lib/app"])
    assert list(changes(ws, whole)) == ["lib/app/f"]
    refused(ws.post(f"snapshots/{whole}/restore", json={"paths": ["top"]}), 403)
    narrow = ok(ws.post("snapshots"), 201)
    assert narrow["files"] == 1

    restore(ws, whole)
    show = "cat lib/app/f lib/app-old/f lib/f top"
    ws.change(allow_subpaths=None)
    assert ws.out(show) == "1\n2\n2\n2\n"
    restore(ws, narrow["snapshot_id"])
    assert ws.out(show) == "2\n2\n2\n2\n"


def test_a_restore_ends_the_sessions_first(ws):
    session = f"sessions/{ok(ws.post('sessions'), 201)['session_id']}"
    good = take(ws)
    writer = "touch log; while :; do echo x >> log; done >/dev/null 2>&1 &"
    ok(ws.post(f"{session}/commands", json={"command": writer}))
    restore(ws, good)
    assert ok(ws.get(session))["status"] == "ended"
    assert os.listdir(ws.root) == []


_DIES_AT_A_LARGE_FILE = """
import resource, signal, sys
from app.auth.caller import operator
from app.snapshots import service
from app.workspaces import registry

tenant, workspace, snapshot = sys.argv[1:]
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (30_000_000, 30_000_000))
service.restore(registry.lookup(operator(tenant), workspace), snapshot)
"""


@one_database
def test_a_restore_that_was_killed_can_be_run_again(ws):
    ws.out("mkdir d; echo 1 | tee a d/a d/z; yes | head -c 31000000 > d/m; chmod 555 d")
    before, good = picture(ws.root), take(ws)
    ws.out("chmod 755 d; rm -r a d; echo newer > new")
    wrecked = picture(ws.root)

    arguments = [ws.api.tenant_id, ws.id, good]
    died = subprocess.run([sys.executable, "-c", _DIES_AT_A_LARGE_FILE, *arguments])
    assert died.returncode == -signal.SIGXFSZ
    assert (ws.root / "d/a").exists() and not (ws.root / "d/z").exists()
    undo = listed(ws)[0]["snapshot_id"]

    assert len(os.listdir(ws.root / "d")) == 2
    restore(ws, good, paths=["d/m"])
    assert sorted(os.listdir(ws.root / "d")) == ["a", "m"]

    restore(ws, good)
    assert picture(ws.root) == before
    restore(ws, undo)
    assert picture(ws.root) == wrecked


@one_database
def test_links_in_the_way_are_replaced_and_not_written_through(api):
    outside, ws = api.attach().root, api.attach()
    (outside / "f").write_text("outside")
    ws.out("mkdir d; echo in | tee d/f soft hard; chmod 600 hard")
    before, untouched, good = picture(ws.root), picture(outside), take(ws)
    ws.out(f"rm -r d soft hard; ln -s {outside} d; ln -s {outside}/f soft; ln -s {outside} new")
    os.link(outside / "f", ws.root / "hard")
    restore(ws, good)
    assert (picture(ws.root), picture(outside)) == (before, untouched)


_SWAPS = """
import contextlib, ctypes, os, shutil
exchange = ctypes.CDLL(None).renameat2
while not os.path.exists("control/stop"):
    for name in {names!r}:
        if not os.path.islink(name) and not os.path.islink("control/" + name):
            with contextlib.suppress(OSError):  # The restore replaced the link.
                os.rename("control/" + name, "control/old" + name)
                shutil.rmtree("control/old" + name)
        with contextlib.suppress(OSError):
            os.symlink({outside!r} + ("/f0" if name[0] == "f" else ""), "control/" + name)
        exchange(-100, name.encode(), -100, b"control/" + name.encode(), 2)
    open("control/started", "w").close()
"""


@one_database
def test_a_command_that_swaps_links_steers_nothing_outside(api):
    outside, ws = api.attach().root, api.attach()
    for number in range(20):
        (outside / f"f{number}").write_text("outside")
    names = [f"{kind}{number}" for kind in "df" for number in range(20)]
    ws.out("mkdir control; for n in $(seq 0 19); do mkdir d$n; echo in | tee f$n d$n/f0; done")
    before, untouched, good = picture(ws.root), picture(outside), take(ws)
    code = _SWAPS.format(names=names, outside=str(outside))
    swapper = threading.Thread(target=lambda: ws.tool("code_exec", code=code, timeout=120))
    swapper.start()
    try:
        while not (ws.root / "control/started").exists():
            assert swapper.is_alive()
        for _ in range(15):
            answer = ws.post(f"snapshots/{good}/restore", json={"paths": names})
            assert answer.status_code == 200 or refused(answer, 409, "restore_incomplete")
            assert "\\n+outside" not in ws.get(f"snapshots/{good}/changes").text
        assert swapper.is_alive()
    finally:
        (ws.root / "control/stop").touch()
        swapper.join()
    assert picture(outside) == untouched
    for snapshot in reversed(listed(ws)):
        restore(ws, snapshot["snapshot_id"])
        assert b"outside" not in [content for _, content in picture(ws.root).values()]
    restore(ws, good)
    assert picture(ws.root) == before


@one_database
def test_oversized_and_special_files_are_listed_and_left_alone(ws):
    ws.out("truncate -s 1T huge; mkfifo pipe; echo 1 | tee small grows; truncate -s 200M sparse")
    snapshot = ok(ws.post("snapshots"), 201)
    assert reasons(snapshot) == {"huge": "too_large", "pipe": "special"}
    assert listed(ws)[0] == snapshot == ok(ws.get(f"snapshots/{snapshot['snapshot_id']}"))

    ws.out("echo small now > huge; rm small sparse; mkdir d; truncate -s 1T grows d/new")
    done = restore(ws, snapshot["snapshot_id"])
    assert set(reasons(done)) == {"huge", "pipe", "grows", "d/new"}
    assert ws.out("cat huge small; stat -c %s grows d/new") == f"small now\n1\n{2**40}\n{2**40}\n"
    sparse = (ws.root / "sparse").stat()
    assert (sparse.st_size, sparse.st_blocks) == (200 * 2**20, 0)

    restore(ws, snapshot["snapshot_id"], replace_oversized=True)
    assert ws.out("cat grows huge; ls d") == "1\nsmall now\nnew\n"


@one_database
@pytest.mark.needs_root
def test_a_full_disk_is_named_and_costs_no_file(api):
    disk = api.host_folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    try:
        ws = api.attach(disk)
        (disk / "big").write_bytes(os.urandom(600_000))
        before, good = picture(disk), take(ws)
        (disk / "big").write_bytes(present := os.urandom(600_000))
        assert "`big`" in refused(ws.post(f"snapshots/{good}/restore"), 507, "restore_incomplete")
        assert os.listdir(disk) == ["big"] and (disk / "big").read_bytes() == present
        (disk / "big").rename(disk / "newer")
        restore(ws, good)
        assert picture(disk) == before
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


_DIG = """
import os
for depth in range({}):
    os.mkdir("{}"); os.chdir("{}")
open("bottom", "w").write("x")
"""


@one_database
def test_a_deep_tree_is_held_and_a_deeper_one_is_skipped(ws):
    empty = take(ws)
    assert ok(ws.tool("code_exec", code=_DIG.format(1200, "a", "a")))["exit_code"] == 0
    deep = take(ws)
    assert restore(ws, empty)["removed"] == 1201
    assert restore(ws, deep)["restored"] == 1201
    assert ws.out("cat " + "a/" * 1200 + "bottom") == "x"

    assert ok(ws.tool("code_exec", code=_DIG.format(30, "b" * 200, "b" * 200)))["exit_code"] == 0
    assert list(reasons(ok(ws.post("snapshots"), 201)).values()) == ["too_deep"]
    assert list(reasons(restore(ws, empty)).values()) == ["too_deep"]
    assert ws.out("find . -name bottom -printf %d") == "31"


@one_database
@pytest.mark.needs_root
def test_root_keeps_a_persons_ownership_and_makes_no_setuid_file_of_theirs(api):
    ws = api.attach()
    (ws.root / "d").mkdir()
    for name in ("d/gone", "tool", "own"):
        (ws.root / name).write_text("1")
    for name in ("", "d", "d/gone", "tool"):
        os.chown(ws.root / name, 4242, 4242)
    for name in ("tool", "own"):
        (ws.root / name).chmod(0o4755)
    good = take(ws)
    subprocess.run("rm -r d tool; echo 2 > own; chmod 755 own", shell=True, cwd=ws.root, check=True)
    restore(ws, good)
    assert {(ws.root / name).stat().st_uid for name in ("d", "d/gone", "tool")} == {4242}
    assert [picture(ws.root)[name][0] for name in ("tool", "own")] == ["-rwxr-xr-x", "-rwsr-xr-x"]
