"""Two API and sandboxd pairs, on one PostgreSQL and one storage root."""

import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.lab.processes import wait_for
from tests.support.api import Api, ok, refused

SHARED = ("DATABASE_URL", "PADDOCK_ADMIN_DATABASE_URL", "WORKSPACE_STORAGE_ROOT")


@pytest.fixture(scope="module")
def hosts(lab):
    first = lab.stack("postgresql")
    shared = {name: first.env[name] for name in SHARED}
    second = lab.new_stack("sqlite", shared | {"PADDOCK_HOST_NAME": "second"})
    assert first.env["PADDOCK_SOCKET"] != second.env["PADDOCK_SOCKET"]
    yield first, second
    second.stop()


@pytest.fixture
def views(lab, hosts):
    """One workspace, through each host."""
    tenant = hosts[0].new_tenant()
    here = Api(lab, hosts[0], *tenant).workspace()
    return here, here.through(Api(lab, hosts[1], *tenant))


def busy_session(ws):
    session = "sessions/" + ok(ws.post("sessions"), 201)["session_id"]
    # The lock is held for as long as the session's processes live.
    command = {"command": "flock held sh -c 'touch began; sleep 600'", "wait": False}
    assert ws.post(f"{session}/commands", json=command).is_success
    wait_for((ws.root / "began").exists)
    return session


def is_running(ws):
    with (ws.root / "held").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_each_sees_what_the_other_did(views):
    here, there = views
    ok(here.put("files/in.txt", json={"content": "from here"}))
    there.out("tr a-z A-Z < in.txt > out.txt")
    assert here.out("cat out.txt") == ok(there.get("files/out.txt"))["content"] == "FROM HERE"
    assert here.api.audit() == there.api.audit() != []


def test_a_change_of_policy_holds_at_once_for_the_others_warm_cell(views):
    here, there = views
    there.out("touch before")
    here.change(mount_mode="ro")
    assert there.sh("touch after")["exit_code"] != 0
    assert not (here.root / "after").exists()
    here.revoke()
    refused(there.tool("shell_exec", command="true"), 404)


def test_of_two_conditional_writes_one_wins(views):
    for turn in range(10):
        tag = views[0].put("files/a", json={"content": str(turn)}).headers["ETag"]

        def write(ws, tag=tag):
            body = {"content": ws.api.stack.url}
            return ws.put("files/a", json=body, headers={"If-Match": tag}).status_code

        with ThreadPoolExecutor() as pool:
            assert sorted(pool.map(write, views)) == [200, 412]


def test_the_wrong_host_names_the_right_one(views):
    here, there = views
    opened = there.post("sessions")
    assert opened.headers["X-Paddock-Host"] == "second"
    commands = f"sessions/{ok(opened, 201)['session_id']}/commands"
    assert ok(there.post(commands, json={"command": "echo hi"}))["stdout"] == "hi\n"
    misrouted = here.post(commands, json={"command": "touch ran"})
    assert "second" in refused(misrouted, 409, "session_on_another_host")
    assert not (here.root / "ran").exists()


@pytest.mark.parametrize("how", ["closed", "revoked"])
def test_one_host_ends_the_others_session(views, how):
    here, there = views
    session = busy_session(there)
    assert is_running(here)
    here.revoke() if how == "revoked" else ok(here.delete(session), 204)
    wait_for(lambda: not is_running(here))
