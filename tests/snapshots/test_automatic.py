"""On an installation that runs as an ordinary user, with a short interval and small limits."""

import io
import os
import zipfile

import pytest

from app.archives.importing import import_archive
from scripts.lab.processes import wait_for
from scripts.lab.stack import Stack
from tests.snapshots.support import (
    changes,
    let_the_interval_pass,
    listed,
    picture,
    reasons,
    restore,
    served,
    take,
)
from tests.support.api import Api, Workspace, ok, refused

NOBODY = 65534
SETTINGS = {
    "PADDOCK_SNAPSHOT_INTERVAL": "1",
    "PADDOCK_SNAPSHOT_ENTRIES": "50",
    "PADDOCK_SNAPSHOT_STORE_BYTES": "1000000",
}


@pytest.fixture(scope="module")
def small_api(lab, installed):
    state, options = lab.new_path("state"), {}
    state.mkdir(0o700)
    if os.getuid() == 0:
        os.chown(state, NOBODY, NOBODY)
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/"}
    stack = Stack(state, SETTINGS | {"HOME": str(state)}, installed, **options)
    lab.callback(stack.stop)
    stack.start()
    yield Api(lab, stack, None, {"key": stack.env["PADDOCK_API_KEY"], "key_id": None})
    stack.stop()


@pytest.fixture
def small(small_api) -> Workspace:
    return small_api.workspace()


def triggers(ws):
    return [item["trigger"] for item in reversed(listed(ws))]


@pytest.mark.one_database
def test_one_comes_before_the_first_change_and_before_each_session(api):
    ws = api.attach()
    (ws.root / "precious").write_text("1")
    ws.out("rm precious")
    ok(ws.put("files/other", json={"content": "x"}))
    assert triggers(ws) == ["periodic"]
    ok(ws.post("sessions"), 201)
    assert triggers(ws) == ["periodic", "start"]
    restore(ws, listed(ws)[-1]["snapshot_id"])
    assert os.listdir(ws.root) == ["precious"]


@pytest.mark.one_database
def test_none_is_taken_where_auto_snapshot_is_off(api):
    off, no_commands = api.workspace(auto_snapshot=False), api.workspace(allow_execute=False)
    off.out("touch f")
    ok(off.delete(f"sessions/{ok(off.post('sessions'), 201)['session_id']}"), 204)
    ok(no_commands.put("files/f", json={"content": "x"}))
    assert listed(off) == listed(no_commands) == []
    no_commands.change(auto_snapshot=True)
    ok(no_commands.put("files/f", json={"content": "y"}))
    assert [item["files"] for item in listed(no_commands)] == [1]


@pytest.mark.one_database
def test_one_is_due_when_more_of_the_folder_comes_into_reach(api):
    ws = api.attach(allow_subpaths=["app"])
    (ws.root / "precious").write_text("1")
    ws.out("true")
    ws.change(allow_subpaths=None)
    ws.out("rm precious")
    assert [item["files"] for item in listed(ws)] == [1, 0]


def test_after_the_interval_one_is_taken_if_anything_changed(small):
    small.out("echo 1 > f")
    let_the_interval_pass()
    small.out("true")
    assert [item["files"] for item in listed(small)] == [1, 0]
    let_the_interval_pass()
    small.out("true")
    assert len(listed(small)) == 2


def test_they_go_on_while_a_session_runs(small):
    session = f"sessions/{ok(small.post('sessions'), 201)['session_id']}"
    (small.root / "f").write_text("no request follows this")
    assert wait_for(lambda: listed(small)[0]["files"]) == 1
    assert triggers(small) == ["start", "periodic"]
    ok(small.delete(session), 204)


@pytest.mark.parametrize(
    ("flood", "status", "setting"),
    [
        ("touch $(seq 60)", 413, "PADDOCK_SNAPSHOT_ENTRIES"),
        ("head -c 2500000 /dev/urandom > big", 507, "PADDOCK_SNAPSHOT_STORE_BYTES"),
    ],
)
def test_a_failed_snapshot_refuses_the_change_and_restoring_works(small, flood, status, setting):
    small.out("echo 1 > f")
    before, good = picture(small.root), take(small)
    small.out(flood)
    let_the_interval_pass()
    for attempt in (
        small.tool("shell_exec", command="echo 2 > f"),
        small.put("files/f", json={"content": "2"}),
        small.post("sessions"),
    ):
        assert setting in refused(attempt, status, "snapshot_failed")
    assert (small.root / "f").read_text() == "1\n"

    done = restore(small, good)
    assert done["undo_snapshot_id"] is None and setting in done["undo_error"]
    assert picture(small.root) == before
    assert small.out("cat f") == "1\n"


def test_what_is_closed_is_skipped_and_left_alone(small):
    small.out("mkdir d e; echo 1 | tee d/f e/f f open; chmod 000 d f; chmod 400 e")
    snapshot = ok(small.post("snapshots"), 201)
    assert reasons(snapshot) == dict.fromkeys(["d", "e", "f"], "unreadable")
    small.out("chmod 700 d e f; echo 2 | tee d/f f open new; chmod 000 new")
    assert changes(small, snapshot["snapshot_id"])["new"]["diff_omitted"] == "unreadable"
    assert set(reasons(restore(small, snapshot["snapshot_id"]))) == {"d", "e", "f", "new"}
    assert small.out("chmod 600 new; cat d/f e/f f new open") == "2\n1\n2\n2\n1\n"


def test_closing_everything_does_not_defeat_a_restore(small):
    small.out("mkdir -p d/e ro; echo 1 | tee d/e/f f ro/f; chmod 555 ro")
    before, good = picture(small.root), take(small)
    small.out(
        "echo 2 | tee d/e/f f ro/f; mkdir -p cache/x; chmod -R 555 cache; chmod 000 d/e/f d/e d f ."
    )
    undo = restore(small, good)["undo_snapshot_id"]
    assert picture(small.root) == before
    restore(small, undo)
    assert small.out("stat -c %a d f; chmod -R u+rwx .; cat d/e/f f ro/f") == "0\n0\n2\n2\n2\n"


@pytest.mark.one_database
@pytest.mark.parametrize("by_another_process", [False, True])
def test_what_was_just_imported_can_be_brought_back(api, by_another_process):
    ws = api.workspace(mount_mode="write_no_delete")
    ws.out("true")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packing:
        packing.writestr("main.py", "work")
    if by_another_process:
        import_archive(served(ws), "", io.BytesIO(archive.getvalue()).read, None)
    else:
        ok(ws.put("archive", content=archive.getvalue()))
    ws.out(": > main.py")
    newest = ok(ws.get("snapshots"))["items"][0]
    ok(ws.post(f"snapshots/{newest['snapshot_id']}/restore"))
    assert (ws.root / "main.py").read_text() == "work"
