from scripts.lab.model import calls
from tests.console.person import MARKUP
from tests.support.api import ok


def test_a_run_is_started_watched_approved_and_rejected(person, ws, model):
    script = model.script(
        calls("file_write", path="notes.txt", content="draft"),
        calls("file_edit", path="notes.txt", old_text="draft", new_text=MARKUP),
        calls("shell_exec", command="cat notes.txt; touch approved # \u202e", env={"ALSO": "this"}),
        calls("shell_exec", command="touch rejected"),
        f"Done: {MARKUP}",
    )
    person.open(ws, "runs")
    person.click("Start a run")
    person.fill("Task", script.prompt)
    person.answer("Start run")
    person.sees("cat notes.txt; touch approved # U+202E", ".approval")
    person.sees('"ALSO": "this"', ".approval")
    person.sees_markup_as_text(".step .line.added")
    assert not (ws.root / "approved").exists()
    person.click("Approve and run")

    person.sees("touch rejected", ".approval")
    person.sees_markup_as_text(".value:has(h3:text-is('stdout'))")
    person.click("Reject")
    person.fill("Reason", "Not that one.")
    person.answer("Reject")
    person.sees("Completed", "section.pane > header")
    person.sees_markup_as_text(".step:last-child")
    assert sorted(path.name for path in ws.root.iterdir()) == ["approved", "notes.txt"]
    assert "Not that one." in script.requests[-1]["messages"][-1]["content"]


def test_a_run_begun_elsewhere_is_found_cancelled_and_resumed(person, api, ws, model):
    script = model.script(calls("shell_exec", command="sleep 100"), "Carried on.")
    config = {"workspace_id": ws.id, "auto_approve": True}
    agent = ok(api.post("/v1/agents", json={"name": MARKUP, "config": config}), 201)
    run = ok(api.post(f"/v1/agents/{agent['agent_id']}/runs", json={"input": script.prompt}), 202)
    person.visit("runs")
    person.sees("Running", ".step summary")
    person.sees_markup_as_text("section.pane > header")
    person.click("Cancel run")
    person.answer("Cancel run")
    person.sees("Cancelled", "section.pane > header")
    assert ok(api.get(f"/v1/runs/{run['run_id']}"))["status"] == "cancelled"
    person.click("Resume")
    person.sees("Carried on.")
    person.sees("Completed", ".timeline")


def test_a_key_that_cannot_run_commands_is_not_offered_approval(visitor, api, ws, model):
    script = model.script(calls("shell_exec", command="true"), "Done.")
    agent = ok(api.post("/v1/agents", json={"name": "a", "config": {"workspace_id": ws.id}}), 201)
    ok(api.post(f"/v1/agents/{agent['agent_id']}/runs", json={"input": script.prompt}), 202)
    visitor.sign_in(api.with_key("workspace:read", "ai:answer").key)
    visitor.open(ws, "runs")
    visitor.sees("Approving needs the scope workspace:execute", ".approval")
    assert visitor.button("Approve and run").count() == 0
