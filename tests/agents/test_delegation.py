import pytest

from app.agents.briefs import MAX_DEPTH
from app.agents.leg import MAX_DELEGATED
from scripts.lab.model import calls
from scripts.lab.processes import wait_for
from tests.agents.support import AI, EXECUTE, READ, Held, Run, new_agent, offered, results, run_of
from tests.support.api import ok, refused

WRITES = calls("file_write", path="made", content="x")


def hands(agent_id, script):
    return calls("delegate", agent_id=agent_id, input=script.prompt)


def delegate_of(run):
    return Run(run.api, wait_for(run.tool_steps)[0]["delegated_run_id"])


def test_a_delegate_works_in_its_parents_workspace_and_reports_back(api, ws, model):
    elsewhere = api.workspace()
    helper = new_agent(api, elsewhere)
    script = model.script(hands(helper, model.script(WRITES, "Written.")), "Done.")
    run = run_of(ws, script, delegates=[helper])
    run.until()
    assert results(script.requests[1])[0]["output"] == "Written."
    assert [(w.root / "made").exists() for w in (ws, elsewhere)] == [True, False]
    assert delegate_of(run).get()["parent_run_id"] == run.id
    refused(delegate_of(run).post("checkpoints/0/restore"), 409, "delegated_run")


@pytest.mark.one_database
@pytest.mark.parametrize("limit", ["scopes", "tools", "mode"])
def test_a_delegate_that_asks_for_more_gets_no_more(api, ws, model, limit):
    helper = new_agent(api, ws, auto_approve=True)
    theirs = model.script(WRITES + calls("shell_exec", command="touch made"), "Refused.")
    config = {"scopes": {}, "tools": {"tools": ["file_read"]}, "mode": {"mode": "ask"}}[limit]
    place = ws.through(api.with_key(AI, READ)) if limit == "scopes" else ws
    run = run_of(place, model.script(hands(helper, theirs), "Done."), delegates=[helper], **config)
    run.until()
    assert delegate_of(run).outcomes() == ["tool_not_given"] * 2
    assert not (ws.root / "made").exists()


def test_a_delegates_command_waits_and_its_approver_binds_the_parent_too(api, ws, model):
    helper = new_agent(api, auto_approve=True)
    theirs = model.script(calls("shell_exec", command="touch ran"), "Ran.")
    run = run_of(ws, model.script(hands(helper, theirs), WRITES, "Done."), delegates=[helper])
    assert run.until("awaiting_approval")["pending"]["run_id"] == delegate_of(run).id
    run.through(api.with_key(AI, READ, EXECUTE)).approve()
    run.until()
    assert [path.name for path in ws.root.iterdir()] == ["ran"]


@pytest.mark.parametrize("which", ["parent", "delegate"])
def test_cancelling_either_stops_the_delegate(api, ws, model, which):
    helper = new_agent(api)
    theirs = model.script(calls("shell_exec", command="touch ran"))
    run = run_of(ws, model.script(hands(helper, theirs), "Done."), delegates=[helper])
    run.until("awaiting_approval")
    ok((run if which == "parent" else delegate_of(run)).post("cancel"))
    delegate_of(run).until("cancelled")
    if which == "parent":
        ok(run.post("resume"))
    assert run.until()["output"] == "Done."
    assert not any(ws.root.iterdir())


@pytest.mark.one_database
def test_only_listed_delegates_that_still_exist(api, ws, model):
    gone, unlisted, theirs = new_agent(api), new_agent(api), model.script("Never.")
    script = model.script(
        calls("shell_exec", command="true"), hands(gone, theirs) + hands(unlisted, theirs), "Done."
    )
    run = run_of(ws, script, delegates=[gone])
    ok(api.delete(f"/v1/agents/{gone}"), 204)
    run.approve()
    run.until()
    assert run.outcomes()[1:] == ["agent_not_found", "delegate_not_given"]


@pytest.mark.one_database
def test_depth_is_bounded(api, ws, model):
    agent, scripts = new_agent(api), [model.script("Too deep.")]
    for _ in range(MAX_DEPTH):
        scripts.append(model.script(hands(agent, scripts[-1]), "Done."))
        agent = new_agent(api, delegates=[agent])
    run_of(ws, model.script(hands(agent, scripts[-1]), "Done."), delegates=[agent]).until()
    assert not scripts[0].requests
    assert "delegate" not in offered(scripts[1].requests[0])
    assert "delegate" in offered(scripts[2].requests[0])


@pytest.mark.one_database
def test_the_number_of_delegations_is_bounded(api, ws, model):
    helper, theirs = new_agent(api), model.script("Ok.")
    script = model.script(hands(helper, theirs) * (MAX_DELEGATED + 1), "Done.")
    run = run_of(ws, script, delegates=[helper])
    run.until()
    assert run.outcomes() == ["completed"] * MAX_DELEGATED + ["delegation_limit"]


@pytest.mark.one_database
def test_cancelling_a_delegate_stops_the_jobs_below_it_and_no_others(api, ws, model):
    job, held = calls("job_start", command="sleep 100"), Held("Late.")
    lowest = new_agent(api, auto_approve=True)
    middle = new_agent(api, auto_approve=True, delegates=[lowest])
    handed_on = model.script(hands(lowest, model.script(job, held)))
    script = model.script(job, hands(middle, handed_on), "Done.")
    run = run_of(ws, script, auto_approve=True, delegates=[middle])
    held.reached()
    own, delegation = run.tool_steps()
    cancelled = Run(api, delegation["delegated_run_id"])
    (below,) = delegate_of(cancelled).tool_steps()
    ok(cancelled.post("cancel"))
    held.release.set()
    states = [ok(ws.tool("job_output", job_id=step["result"]["job_id"])) for step in (own, below)]
    assert [state["status"] for state in states] == ["running", "cancelled"]
    ok(ws.delete(f"sessions/{ok(ws.get('sessions'))['items'][0]['session_id']}"), 204)
