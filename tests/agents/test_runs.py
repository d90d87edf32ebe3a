import pytest

from scripts.lab.model import Raw, calls
from scripts.lab.processes import wait_for
from tests.agents.fixtures import CONTEXT_CHARS
from tests.agents.support import Held, new_agent, offered, results, run_of, sse_events, start
from tests.support.api import ok, refused


def test_a_run_calls_tools_until_the_model_answers(ws, model):
    write = calls("file_write", path="a.txt", content="один\0two")
    script = model.script(write + calls("shell_exec", command="cat a*"), "Done.\0")
    script.prompt += " \0 100%s"
    run = run_of(ws, script, instructions="Be brief.\0", auto_approve=True).until()
    assert (run["input"], run["output"]) == (script.prompt, "Done.\0")
    assert [step["type"] for step in run["steps"]] == ["model", "tool", "tool", "model"]
    assert results(script.requests[1])[1]["stdout"] == "один\0two"
    assert "Be brief." in script.requests[0]["messages"][0]["content"]
    done = {event["action"] for event in ws.api.audit(key_id=ws.api.key_id)}
    assert {"run.start", "file.write", "command.run"} <= done


@pytest.mark.one_database
def test_a_run_without_a_workspace_has_no_tools(api, model):
    script = model.script(calls("shell_exec", command="true"), "Hello.")
    run = start(api, new_agent(api), script)
    assert run.until()["output"] == "Hello."
    assert "tools" not in script.requests[0]
    assert run.outcomes() == ["tool_not_given"]


def test_an_approval_covers_only_the_call_that_was_shown(ws, model):
    both = calls("shell_exec", command="touch first") + calls("shell_exec", command="touch second")
    script = model.script(both, "Done.")
    run = run_of(ws, script)
    first = run.until("awaiting_approval")["pending"]
    assert first["arguments"] == {"command": "touch first"}
    assert not (ws.root / "first").exists()
    ok(run.post("approve"))
    wait_for(lambda: ok(ws.api.get("/v1/runs?status=awaiting_approval"))["items"])
    refused(run.post("approve"), 409, "call_not_shown")
    second = run.get()["pending"]
    refused(run.post("approve", step_id=first["step_id"]), 409, "call_not_shown")
    ok(run.post("reject", step_id=second["step_id"], reason="Not that one."))
    run.until()
    assert [path.name for path in ws.root.iterdir()] == ["first"]
    assert run.outcomes() == ["completed", "rejected"]
    assert "Not that one." in results(script.requests[1])[1]["error"]["message"]
    refused(run.post("approve"), 409, "wrong_run_status")


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("name", "field"), [("shell_exec", "command"), ("code_exec", "code"), ("job_start", "command")]
)
def test_every_tool_that_starts_code_waits(ws, model, name, field):
    run = run_of(ws, model.script(calls(name, **{field: "1"}), "Done."))
    assert run.until("awaiting_approval")["pending"]["name"] == name
    assert not ws.api.audit(action="command.run")


def test_cancel_kills_the_command_and_resume_goes_on(ws, model):
    script = model.script(calls("shell_exec", command="echo x >> log; sleep 99", timeout=120), "Ok")
    run = run_of(ws, script, auto_approve=True)
    wait_for((ws.root / "log").exists)
    refused(run.post("resume"), 409, "wrong_run_status")
    assert ok(run.post("cancel"))["status"] == "cancelled"
    result = wait_for(lambda: run.tool_steps()[0].get("result"))
    assert result["status"] == "cancelled"
    assert len(script.requests) == 1
    ok(run.post("resume"))
    assert run.until()["output"] == "Ok"
    assert (ws.root / "log").read_text() == "x\n"
    refused(run.post("cancel"), 409, "wrong_run_status")


@pytest.mark.one_database
def test_cancel_stops_the_runs_jobs(ws, model):
    held = Held("Done.")
    run = run_of(ws, model.script(calls("job_start", command="sleep 100"), held), auto_approve=True)
    held.reached()
    job_id = run.tool_steps()[0]["result"]["job_id"]
    assert ok(ws.tool("job_output", job_id=job_id))["status"] == "running"
    ok(run.post("cancel"))
    held.release.set()
    assert ok(ws.tool("job_output", job_id=job_id, wait=30))["status"] == "cancelled"


def test_a_reply_that_comes_after_a_cancellation_is_dropped(ws, model):
    held = Held(calls("file_write", path="late", content=""))
    script = model.script(held)
    run = run_of(ws, script)
    held.reached()
    ok(run.post("cancel"))
    script.turns = ["Fresh."]
    held.release.set()
    ok(run.post("resume"))
    assert [step["content"] for step in run.until()["steps"]] == ["Fresh."]
    assert not (ws.root / "late").exists()


@pytest.mark.one_database
def test_a_cancelled_call_does_not_run_on_resume(ws, model):
    run = run_of(ws, model.script(calls("shell_exec", command="touch made"), "Done."))
    run.until("awaiting_approval")
    ok(run.post("cancel"))
    ok(run.post("resume"))
    run.until()
    assert run.outcomes() == ["cancelled"]
    assert not (ws.root / "made").exists()


def test_steps_are_bounded_and_paged(ws, model):
    script = model.script(calls("find_files", pattern="*"))
    run = run_of(ws, script, max_steps=2)
    assert run.until("failed")["error"]["code"] == "max_steps_reached"
    assert len(script.requests) == 2
    ok(run.post("resume"))
    run.until("failed")
    assert len(script.requests) == 4
    first = run.get(limit=5)
    rest = run.get(cursor=first["next_cursor"])
    assert [step["number"] for step in first["steps"] + rest["steps"]] == list(range(1, 9))
    assert rest["next_cursor"] is None
    assert run.get(cursor="9" * 18)["steps"] == []
    for bad in ("x", "-1", "9" * 19):
        refused(ws.api.get(run.url, params={"cursor": bad}), 400)
        resumed = ws.api.get(f"{run.url}/events", headers={"Last-Event-ID": bad})
        assert "Last-Event-ID" in refused(resumed, 400)


@pytest.mark.one_database
def test_old_results_make_room_for_new_ones(ws, model):
    def prints(count):
        return calls("code_exec", code=f"print('x' * {count})")

    half = CONTEXT_CHARS // 2
    script = model.script(prints(half), prints(half), prints(CONTEXT_CHARS), "Done.")
    run = run_of(ws, script, auto_approve=True)
    run.until()
    assert ["left_out" in told for told in results(script.requests[-1])] == [True, False, True]
    assert len(run.tool_steps()[0]["result"]["stdout"]) == half + 1


@pytest.mark.one_database
def test_what_a_run_stores_is_bounded(api, ws, model):
    flood = calls("shell_exec", command="seq 200000; seq 200000 >&2", max_output_bytes=10**6)
    script = model.script(flood * 20)
    run_of(ws, script, auto_approve=True)
    (failed,) = wait_for(lambda: ok(api.get("/v1/runs?status=failed"))["items"])
    assert failed["error"]["code"] == "too_large"
    assert len(script.requests) == 1
    assert len(api.audit(action="command.run")) < 20


@pytest.mark.one_database
def test_a_models_fault_fails_the_run_until_it_is_resumed(ws, model):
    script = model.script(Raw(b"<html>"))
    run = run_of(ws, script)
    assert run.until("failed")["error"]["code"] == "model_malformed_reply"
    script.turns = [Raw(b'{"choices":[{"message":{"content":"Hal"},"finish_reason":"length"}]}')]
    ok(run.post("resume"))
    cut = run.until("failed")
    assert (cut["error"]["code"], cut["output"]) == ("model_cut_off", "Hal")
    script.turns = ["Whole."]
    ok(run.post("checkpoints/0/restore"))
    assert run.until()["error"] is None


@pytest.mark.one_database
def test_calls_in_the_shapes_of_other_servers(ws, model):
    (ws.root / "a").write_text("text")
    bare = {"function": {"name": "file_read", "arguments": {"path": "a"}}}
    same = calls("file_read", path="a")
    script = model.script([bare, bare | {"id": ""}, *same, *same], "Done.")
    run_of(ws, script).until()
    assert [told["content"] for told in results(script.requests[1])] == ["text"] * 4
    assert len({m["tool_call_id"] for m in script.requests[1]["messages"][3:]}) == 4
    assert {"file_read", "shell_exec"} <= offered(script.requests[0])
    assert "maxLength" not in str(script.requests[0]["tools"])


def test_restoring_a_checkpoint_rewinds_the_conversation_and_no_file(ws, model):
    writes = [calls("file_write", path=name, content="") for name in "abc"]
    script = model.script(writes[0] + writes[1], writes[2], "First.")
    run = run_of(ws, script)
    run.until()
    listed = ok(ws.api.get(f"{run.url}/checkpoints"))["items"]
    assert [checkpoint["number"] for checkpoint in listed] == [0, 3, 5]
    refused(run.post("checkpoints/2/restore"), 404)
    script.turns = [None, "Second."]
    ok(run.post("checkpoints/3/restore"))
    again = run.until()
    assert again["output"] == "Second."
    assert [step["number"] for step in again["steps"]] == [1, 2, 3, 7]
    assert sum(step["discarded"] for step in run.get(discarded=True)["steps"]) == 3
    assert len(results(script.requests[-1])) == 2
    assert (ws.root / "c").exists()
    refused(run.post("checkpoints/5/restore"), 404)


def test_events_follow_a_run_and_resume(ws, model):
    run = run_of(ws, model.script(calls("shell_exec", command="echo hi"), "Done."))
    seen = []
    with ws.api.stream("GET", f"{run.url}/events") as response:
        for event in sse_events(response):
            seen.append(event)
            if pending := event[2].get("pending"):
                ok(run.post("approve", step_id=pending["step_id"]))
    assert [number for number, _, _ in seen if number] == ["1", "2", "3"]
    assert seen[-1][2] == {"status": "completed", "pending": None, "output": "Done.", "error": None}
    later = sse_events(ws.api.get(f"{run.url}/events", headers={"Last-Event-ID": "2"}))
    assert [(number, name) for number, name, _ in later] == [("3", "step"), (None, "status")]


@pytest.mark.one_database
def test_a_snapshot_comes_before_a_run(ws, model):
    (ws.root / "a").write_text("text")
    run_of(ws, model.script("Done.")).until()
    assert len(ok(ws.get("snapshots"))["items"]) == 1


def test_agents_and_runs_are_listed_newest_first(api, ws, model):
    agents = [new_agent(api, ws), new_agent(api)]
    runs = [start(api, agent, model.script("Done.")) for agent in (*agents, agents[0])]

    def listed(path, field, **params):
        return [item[field] for item in ok(api.get(path, params=params))["items"]]

    assert listed("/v1/agents", "agent_id") == agents[::-1]
    assert listed("/v1/runs", "run_id", workspace_id=ws.id) == [runs[2].id, runs[0].id]
    assert listed("/v1/runs", "run_id", agent_id=agents[1]) == [runs[1].id]
    cursor = ok(api.get("/v1/runs?limit=2"))["next_cursor"]
    assert listed("/v1/runs", "run_id", cursor=cursor) == [runs[0].id]
    ok(api.delete(f"/v1/agents/{agents[0]}"), 204)
    refused(api.get(f"/v1/agents/{agents[0]}"), 404, "agent_not_found")
    assert runs[2].until()["output"] == "Done."


@pytest.mark.one_database
@pytest.mark.parametrize(
    "config",
    [{"tools": ["browser"]}, {"max_steps": 0}, {"max_steps": 1001}, {"auto_approve": 1}, {"x": 1}],
)
def test_a_bad_config_is_refused_by_name(api, config):
    response = api.post("/v1/agents", json={"name": "a", "config": config})
    assert f"config.{next(iter(config))}" in refused(response, 400)
