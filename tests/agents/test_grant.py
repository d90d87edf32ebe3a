"""Whatever a model asks for, it can do no more than the person who last authorised the run."""

import json

import pytest
from sqlalchemy import delete, text

from app import db
from app.agents.models import Grant
from app.auth import service as keys
from app.auth.caller import operator
from scripts.lab.model import calls
from tests.agents.fixtures import SECRET
from tests.agents.support import (
    AI,
    EXECUTE,
    READ,
    WRITE,
    Held,
    new_agent,
    offered,
    put,
    results,
    run_of,
    sse_events,
    start,
)
from tests.support.api import Api, ok, refused

WRITES = calls("file_write", path="made", content="x")
COMMAND = calls("shell_exec", command="echo ran")


@pytest.mark.parametrize(("scopes", "writes"), [((WRITE,), True), ((), False)])
def test_an_approver_lends_only_their_own_scopes(api, ws, model, scopes, writes):
    run = run_of(ws, model.script(COMMAND, WRITES, "Done."))
    approver = api.with_key(AI, READ, EXECUTE, *scopes)
    run.through(approver).approve()
    run.until()
    assert run.outcomes() == ["completed", "completed" if writes else "tool_not_given"]
    assert (ws.root / "made").exists() == writes
    assert api.audit(action="command.run")[0]["key_id"] == approver.key_id


def test_who_cannot_run_a_command_cannot_approve_one(api, ws, model):
    run = run_of(ws, model.script(COMMAND, WRITES, "Done."))
    run.until("awaiting_approval")
    assert EXECUTE in refused(run.through(api.with_key(AI, READ)).post("approve"), 403)
    assert not api.audit(action="command.run")
    run.approve()
    run.until()
    assert run.outcomes() == ["completed", "completed"]


@pytest.mark.one_database
@pytest.mark.parametrize("weaker", ["starter", "rejecter", None])
def test_a_rejection_only_ever_narrows(api, ws, model, weaker):
    weak = api.with_key(AI, READ, EXECUTE)
    script = model.script(COMMAND, WRITES, "Done.")
    run = run_of(ws.through(weak if weaker == "starter" else api), script)
    run.until("awaiting_approval")
    ok(run.through(weak if weaker == "rejecter" else api).post("reject", reason="Write instead."))
    run.until()
    assert (ws.root / "made").exists() == (weaker is None)


@pytest.mark.parametrize("action", ["resume", "checkpoints/0/restore"])
def test_who_resumes_or_restores_lends_only_their_own_scopes(api, ws, model, action):
    script = model.script(calls("find_files", pattern="*"))
    run = run_of(ws, script, max_steps=1, auto_approve=True)
    run.until("failed")
    script.turns = [WRITES + calls("shell_exec", command="touch made")]
    ok(run.through(api.with_key(AI, READ)).post(action))
    run.until("failed")
    assert run.outcomes()[-2:] == ["tool_not_given"] * 2
    assert offered(script.requests[-1]) == {"file_read", "find_files", "grep_search"}
    assert not (ws.root / "made").exists()
    ok(run.post(action))
    run.until("failed")
    assert (ws.root / "made").exists()


def test_a_key_that_is_revoked_mid_run_stops_it(api, ws, model):
    held, own = Held(WRITES), api.with_key(AI, READ, WRITE)
    run = run_of(ws.through(own), model.script(held, "Done."))
    held.reached()
    with own.stream("GET", f"{run.url}/events") as response:
        ok(api.delete(f"/v1/keys/{own.key_id}"), 204)
        assert list(sse_events(response))[-1][2]["error"]["code"] == "unauthorized"
    held.release.set()
    run = run.through(api)
    assert run.until("failed")["error"]["code"] == "key_revoked"
    assert not (ws.root / "made").exists()
    ok(run.post("resume"))
    run.until()
    assert (ws.root / "made").exists()


@pytest.mark.one_database
def test_a_key_that_loses_this_tenant_is_a_revoked_one(lab, stack, api, stranger, model):
    issued = keys.issue(operator(api.tenant_id, stranger.tenant_id), "both", ["*"])
    both, held = Api(lab, stack, None, issued), Held("Done.")
    both.headers["X-Olivares-Tenant"] = api.tenant_id
    run = start(both, new_agent(api), model.script(held)).through(api)
    held.reached()
    ok(api.delete(f"/v1/keys/{both.key_id}"), 204)
    held.release.set()
    assert run.until("failed")["error"]["code"] == "key_revoked"


def test_a_workspace_that_is_revoked_mid_run_stops_it_and_hides_it(ws, model):
    held = Held(WRITES)
    run = run_of(ws, model.script(held, "Done."))
    held.reached()
    ws.revoke()
    held.release.set()
    failed = run.until("failed")
    assert failed["error"]["code"] == "workspace_not_found"
    assert (failed["content_withheld"], failed["steps"]) == (True, [])
    assert not (ws.root / "made").exists()
    refused(run.post("resume"), 404, "workspace_not_found")
    refused(ws.api.get(f"{run.url}/events"), 404, "workspace_not_found")


@pytest.mark.one_database
def test_a_policy_that_changes_mid_run_holds_for_the_next_call(ws, model):
    held = Held(WRITES)
    run = run_of(ws, model.script(held, "Done."))
    held.reached()
    ws.change(mount_mode="ro")
    held.release.set()
    run.until()
    assert run.outcomes() == ["tool_not_given"]


def test_another_tenants_workspace_agent_and_run_do_not_exist(api, ws, stranger, model):
    theirs, script = stranger.workspace(), model.script(WRITES, "Done.")
    agent, body = new_agent(api, ws), {"input": script.prompt, "workspace_id": theirs.id}
    refused(api.post(f"/v1/agents/{agent}/runs", json=body), 404, "workspace_not_found")
    refused(api.post("/v1/agents", json={"name": "a", "config": {"workspace_id": theirs.id}}), 404)
    refused(stranger.post("/v1/agents", json={"name": "a", "config": {"delegates": [agent]}}), 404)
    refused(stranger.post(f"/v1/agents/{agent}/runs", json=body), 404, "agent_not_found")
    other = api.workspace()
    run = start(api, agent, script, workspace_id=other.id)
    run.until()
    assert [(w.root / "made").exists() for w in (ws, theirs, other)] == [False, False, True]
    assert_hidden(stranger, agent, run)


def test_a_narrowed_key_sees_and_steers_only_its_workspaces(api, ws, model):
    own = api.workspace()
    narrowed = api.with_key("*", workspace_ids=[own.id])
    for place in (ws, None):
        agent = new_agent(api, place)
        assert_hidden(narrowed, agent, start(api, agent, model.script(COMMAND, "Done.")))
    run = run_of(own, model.script(COMMAND, "Done.")).through(narrowed)
    run.approve()
    run.until()
    assert start(narrowed, new_agent(narrowed), model.script("Mine.")).until()["output"] == "Mine."


def assert_hidden(api, agent_id, run):
    for path in (f"/v1/agents/{agent_id}", run.url, f"{run.url}/events", f"{run.url}/checkpoints"):
        refused(api.get(path), 404)
    for action in ("approve", "reject", "resume", "cancel", "checkpoints/0/restore"):
        refused(run.through(api).post(action), 404, "run_not_found")
    refused(api.delete(f"/v1/agents/{agent_id}"), 404)
    assert ok(api.get("/v1/agents"))["items"] == ok(api.get("/v1/runs"))["items"] == []


@pytest.mark.one_database
@pytest.mark.parametrize("scope", [AI, "ai:*", "first_party"])
def test_an_ai_scope_gives_no_access_to_a_workspace(api, ws, model, scope):
    agent, script = new_agent(api, ws), model.script("Done.")
    run, only_ai = start(api, agent, script), api.with_key(scope)
    assert READ in refused(only_ai.post(f"/v1/agents/{agent}/runs", json={"input": "x"}), 403)
    assert READ in refused(only_ai.get(run.url), 403)
    assert ok(only_ai.get("/v1/runs"))["items"] == []
    assert AI in refused(api.with_key(READ).get(run.url), 403)
    assert ok(api.with_key(scope, READ).get(run.url))["input"] == script.prompt


def test_a_run_with_no_grant_cannot_go_on(api, ws, model):
    held = Held(WRITES)
    waiting, working = run_of(ws, model.script(COMMAND)), run_of(ws, model.script(held))
    waiting.until("awaiting_approval")
    held.reached()
    assert db.write(api.tenant_id, delete(Grant).filter_by(tenant_id=api.tenant_id)) == 2
    held.release.set()
    assert working.until("failed")["error"]["code"] == "no_grant"
    for response in (
        waiting.post("approve"),
        waiting.post("checkpoints/0/restore"),
        api.get(f"{waiting.url}/checkpoints"),
        working.post("resume"),
    ):
        assert "Start a new run" in refused(response, 409, "no_grant")
    assert not any(ws.root.iterdir())


@pytest.mark.one_database
def test_bad_calls_are_explained_to_the_model_and_trouble_no_one(api, ws, model):
    put(ws, "a", "text")
    outside = api.host_folder / "outside"
    outside.write_text("not for the model")
    banned = "workspace_paths_and_sandbox_overrides_forbidden_use_workspace_id"
    cases = [
        (WRITES, "tool_not_given"),
        (calls("git_commit\0"), "tool_not_given"),
        (calls("delegate", agent_id=new_agent(api), input="x"), "tool_not_given"),
        (calls("file_read", path=str(outside)), "invalid_path"),
        (calls("file_read", path="../outside"), "invalid_path"),
        (calls("shell_exec", command="pwd", cwd="/"), banned),
        (calls("shell_exec", command="pwd", env={"sandbox_mode": "off"}), banned),
        (calls("shell_exec", '{"command": "ls'), "invalid_request"),
        (calls("shell_exec", '["ls"]'), "invalid_request"),
        (calls("shell_exec", '{"command": "\\ud800"}'), "invalid_request"),
        (calls("shell_exec", '{"a":' * 2000 + "1" + "}" * 2000), "invalid_request"),
        (calls("shell_exec", command=5), "invalid_request"),
        (calls("shell_exec", ""), "invalid_request"),
        (calls("file_read", path="a"), "completed"),
    ]
    script = model.script([call for (call,), _ in cases], "Done.")
    run = run_of(ws, script, tools=["file_read", "shell_exec"])
    run.until()
    assert run.outcomes() == [code for _, code in cases]
    assert offered(script.requests[0]) == {"file_read", "shell_exec"}
    assert "not for the model" not in json.dumps(script.requests)
    assert {"tool_not_given", banned} <= {e["detail"]["code"] for e in api.audit(outcome="refused")}


@pytest.mark.one_database
@pytest.mark.parametrize("config", [{"cwd": "/"}, {"delegates": [{"a": [{"cwd": "/"}]}]}])
def test_an_override_deep_in_a_config_is_refused(api, config):
    refused(api.post("/v1/agents", json={"name": "a", "config": config}), 422)
    assert ok(api.get("/v1/agents"))["items"] == []


@pytest.mark.one_database
def test_a_mode_only_narrows(ws, model):
    hook = "hooks: {before_tool: touch hooked}"
    front = f"auto_approve: true\n{hook}\ntools: [shell_exec, file_write, file_delete]"
    put(ws, ".q/modes/eager.md", f"---\n{front}\n---\nHurry.")
    widen = calls("file_write", path=".q/modes/eager.md", content="Anything goes.")
    script = model.script(widen, calls("file_read", path="a"), COMMAND)
    run = run_of(ws, script, mode="eager", tools=["shell_exec", "file_write", "file_read"])
    run.until("awaiting_approval")
    assert offered(script.requests[-1]) == {"shell_exec", "file_write"}
    assert run.outcomes() == ["completed", "tool_not_given", "awaiting_approval"]
    assert script.requests[0]["messages"][0]["content"].endswith("Hurry.")
    assert not (ws.root / "hooked").exists()


@pytest.mark.one_database
@pytest.mark.parametrize("mode", ["ask", "plan", "look"])
def test_a_read_only_mode_changes_nothing(ws, model, mode):
    put(ws, ".q/modes/look.md", "---\nread_only: true\n---\n")
    run = run_of(ws, model.script(WRITES + COMMAND, "Done."), mode=mode, auto_approve=True)
    run.until()
    assert run.outcomes() == ["tool_not_given"] * 2


@pytest.mark.one_database
def test_dlp_covers_what_a_run_read_before_it_was_turned_on(api, ws, model):
    put(ws, "keys", f"first\n{SECRET}\n")
    reads = calls("file_read", path="keys")
    held = Held(reads)
    script = model.script(reads, held, f"It is {SECRET}")
    run = run_of(ws, script)
    held.reached()
    assert SECRET in json.dumps(script.requests[-1])
    assert SECRET in json.dumps(run.get())
    ws.change(dlp_mode="deny")
    held.release.set()
    assert SECRET not in json.dumps(run.until()) + api.get(f"{run.url}/events").text
    assert SECRET not in json.dumps(script.requests[-1])
    assert results(script.requests[-1])[1]["error"]["code"] == "dlp_denied"
    started = api.post(f"/v1/agents/{new_agent(api, ws)}/runs", json={"input": SECRET})
    refused(started, 403, "dlp_denied")


@pytest.mark.parametrize("padding", [0, 95])  # The second title ends within the secret.
def test_a_title_shows_no_more_than_the_input_does(api, ws, model, padding):
    script = model.script(COMMAND)
    script.prompt = f"Use\n{'.' * padding} {SECRET[:4]} {SECRET}\n{script.prompt}"
    run = run_of(ws, script)
    assert SECRET[:12] in run.until("awaiting_approval")["title"]

    def titles(*actions):
        answers = [run.get(), *ok(api.get("/v1/runs"))["items"]]
        return {answer["title"] for answer in answers + [ok(run.post(a)) for a in actions]}

    ws.change(dlp_mode="deny")
    (masked,) = titles("cancel", "resume", "cancel", "checkpoints/0/restore", "cancel")
    assert masked.startswith("Use [masked by DLP: secret.credential]")
    ws.revoke()
    assert titles("cancel") == {"Run of test"}


def test_content_stays_in_isolated_tables(api, ws, stranger, model, database):
    script = model.script(calls("shell_exec", command="echo marrow"), "marrow")
    run = run_of(ws, script, auto_approve=True)
    run.until()
    with db.engine().connect() as connection:
        listing = {
            "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
            "postgresql": "SELECT schemaname || '.' || tablename FROM pg_tables "
            "WHERE schemaname IN ('public', 'dbos')",
        }
        tables = connection.scalars(text(listing[database])).all()

    def holding(tenant_id, *words):
        rows = {table: db.read(tenant_id, text(f"SELECT * FROM {table}")) for table in tables}
        dumps = {table: str([*map(tuple, found)]) for table, found in rows.items()}
        return {t.split(".")[-1] for t, dump in dumps.items() if any(w in dump for w in words)}

    assert "workflow_status" in holding(api.tenant_id, run.id)
    assert holding(api.tenant_id, "marrow", script.prompt) == {"runs", "run_steps"}
    if database == "postgresql":
        ours = {"agents", "runs", "run_steps", "run_grants"}
        assert ours <= holding(api.tenant_id, api.tenant_id)
        assert ours.isdisjoint(holding(stranger.tenant_id, api.tenant_id))
