"""When a session ends, and what is then said of it."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.workspaces.recheck import RECHECK_SECONDS
from scripts.lab.processes import wait_for
from tests.support.api import Api, Session, ok, refused
from tests.support.processes import running, unique_sleep
from tests.support.settings import SMALL


def busy_session(ws):
    session, sleep = Session(ws), unique_sleep()
    command = session.start(sleep)
    wait_for(lambda: running(sleep))
    return session, command, sleep


def test_it_ends_with_its_key_its_workspace_or_its_policy(api):
    agent = api.with_key("workspace:execute")
    first, second, third, renamed = (api.workspace() for _ in range(4))
    by_key, stream, key_sleep = busy_session(first.through(agent))
    _, _, revoked_sleep = busy_session(second)
    by_policy, _, policy_sleep = busy_session(third)
    kept, _, kept_sleep = busy_session(renamed)

    with agent.stream("GET", f"{first.url}/{stream.path}/output") as response:
        ok(api.delete(f"/v1/keys/{agent.key_id}"), 204)
        second.revoke()
        third.change(mount_mode="ro")
        renamed.change(name="another name")
        refused(by_policy.request("touch late"), 409)
        response.read()  # The stream ends by itself.
    wait_for(lambda: not any(map(running, (key_sleep, revoked_sleep, policy_sleep))), 10)
    assert "key" in ok(first.get(by_key.path))["end_reason"]
    assert "policy" in by_policy.state()["end_reason"]
    assert running(kept_sleep)
    ok(renamed.delete(kept.path), 204)


def test_it_belongs_to_one_workspace(api, stranger, ws):
    session = Session(ws)
    command = session.start("true")
    for other in (api.workspace(), stranger.workspace()):
        for response in (
            other.get(session.path),
            other.delete(session.path),
            other.post(f"{session.path}/commands", json={"command": "true"}),
            other.get(f"{command.path}/output"),
        ):
            refused(response, 404)
        assert ok(other.get("sessions"))["items"] == []
    ok(ws.delete(session.path), 204)


def test_idle_ones_end_and_a_tenant_has_only_so_many(lab):
    stack = lab.stack(**SMALL)
    ws, other = (Api.new_tenant(lab, stack).workspace() for _ in range(2))
    busy, _, _ = busy_session(ws)
    idle = Session(ws)
    assert "2 sessions" in refused(ws.post("sessions"), 429)
    Session(other)
    wait_for(lambda: time.sleep(0.5) or idle.state()["status"] == "ended")
    assert (idle.state()["end_reason"], busy.state()["status"]) == ("it was idle", "running")
    Session(ws)


def test_it_outlasts_the_api_but_not_sandboxd(lab, own_stack):
    stack = own_stack()
    api = Api.new_tenant(lab, stack)
    session, command, sleep = busy_session(api.workspace())
    api.headers["Connection"] = "close"
    session.state()

    os.killpg(stack.child("gunicorn"), signal.SIGKILL)
    assert command.state()["status"] == "running" and running(sleep)

    os.kill(stack.child("sandboxd"), signal.SIGKILL)
    wait_for(lambda: not running(sleep) and api.get("/readyz").is_success)
    assert session.state()["status"] == "lost"
    refused(session.request("true"), 409, "session_lost")
    assert session.ws.out("echo back") == "back\n"


@pytest.mark.one_database
def test_it_does_not_follow_a_folder_that_was_moved_away(api):
    ws = api.attach(auto_snapshot=False)
    session = Session(ws)
    session.out("touch before")
    moved = ws.root.rename(ws.root.with_name("moved"))
    ws.root.mkdir()
    assert "moved" in refused(session.request("touch after"), 409)
    assert os.listdir(moved) == ["before"] and session.state()["status"] == "ended"


@pytest.mark.one_database
def test_jobs_that_start_side_by_side_share_one_session(ws):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: ok(ws.tool("job_start", command="true")), range(4)))
    (session,) = ok(ws.get("sessions"))["items"]
    assert len(session["command_ids"]) == 4


@pytest.mark.one_database
@pytest.mark.parametrize(("change", "status"), [("deny", 409), ("revoke", 401)])
def test_a_waited_for_result_does_not_outlast_the_right_to_it(api, ws, change, status):
    agent = api.with_key("workspace:execute")
    session, sleep = Session(ws.through(agent)), unique_sleep()
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(session.request, f"echo private; sleep {RECHECK_SECONDS}; {sleep}")
        wait_for(lambda: running(sleep))
        if change == "deny":
            ws.change(dlp_mode="deny")
        else:
            ok(api.delete(f"/v1/keys/{agent.key_id}"), 204)
        assert "private" not in waiting.result().text
        refused(waiting.result(), status)
