from contextlib import suppress

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from app.answers import modes
from app.errors import Invalid
from tests.agents.support import AI, READ, WRITE, put
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def ask(ws, script, **fields):
    return ws.api.post("/v1/answer", json={"query": script.prompt, "workspace_id": ws.id, **fields})


def call(ws, path, method="GET"):
    return ws.api.request(method, f"/v1/{path}", params={"workspace_id": ws.id})


def test_a_plan_is_saved_listed_loaded_and_deleted(ws, model):
    assert ok(call(ws, "plans"))["items"] == []
    script = model.script("# План\n1. Begin.\n")
    plan_id = ok(ask(ws, script, mode="plan", save_plan=True))["plan_id"]
    assert (ws.root / f".q/plans/{plan_id}.md").read_text() == script.turns[0]
    put(ws, ".q/plans/by hand é.md", "Mine")
    put(ws, ".q/plans/notes.txt", "No plan")
    assert [plan["plan_id"] for plan in ok(call(ws, "plans"))["items"]] == [plan_id, "by hand é"]
    assert ok(call(ws, "plans/by hand é"))["content"] == "Mine"
    assert ok(ask(ws, script, load_plan_id=plan_id))["sources"][0]["type"] == "plan"
    assert "1. Begin." in script.requests[-1]["messages"][-1]["content"]
    ok(call(ws, f"plans/{plan_id}", "DELETE"), 204)
    refused(call(ws, f"plans/{plan_id}"), 404)
    refused(ask(ws, script, load_plan_id=plan_id), 404)


def test_a_plan_that_cannot_be_saved_costs_no_call(api, ws, model):
    script = model.script("Plan")
    assert "mode" in refused(ask(ws, script, save_plan=True), 400)
    for closed in (
        ws.through(api.with_key(AI, READ)),
        api.workspace(mount_mode="ro"),
        api.workspace(allow_subpaths=["src"]),
    ):
        refused(ask(closed, script, mode="plan", save_plan=True), 403)
    assert not script.requests
    ok(ask(ws.through(api.with_key(AI, WRITE)), script, mode="plan", save_plan=True))


def test_the_file_layers_rules_hold(api, stranger, model):
    ws = api.workspace(mount_mode="write_no_delete")
    plan = "plans/" + ok(ask(ws, model.script("Plan"), mode="plan", save_plan=True))["plan_id"]
    refused(call(ws, plan, "DELETE"), 403, "mount_mode_forbids")
    assert ok(call(ws, plan))["content"] == "Plan"
    for path in ("plans", plan, "custom-modes"):
        refused(call(ws.through(stranger), path), 404, "workspace_not_found")
        refused(call(ws.through(api.with_key(AI)), path), 403, "missing_scope")
        assert "workspace_id" in refused(api.get(f"/v1/{path}"), 400)
    ws.change(allow_subpaths=["src"])
    for path in ("plans", plan, "custom-modes"):
        refused(call(ws, path), 403, "subpath_forbidden")


def test_a_linked_folder_is_not_followed_and_the_answer_is_not_lost(api, ws, model):
    (ws.root / ".q").symlink_to(api.host_folder)
    response = ask(ws, model.script("Plan"), mode="plan", save_plan=True)
    refused(response, 400, "invalid_path")
    assert response.json()["error"]["details"]["answer"] == "Plan"
    assert not any(api.host_folder.iterdir())


def test_a_custom_mode_is_the_prompt(api, ws, model):
    put(ws, ".q/modes/ревью.md", b"\xef\xbb\xbf---\r\nread_only: true\r\n---\r\nBe stern.\r\n")
    script = model.script("Ok.")
    ok(ask(ws, script, mode="ревью"))
    assert script.requests[0]["messages"][0]["content"] == "Be stern."
    refused(ask(ws, script, mode="other"), 400, "unknown_mode")
    refused(ask(ws, script, mode="ревью", workspace_id=None), 400, "unknown_mode")
    assert READ in refused(ask(ws.through(api.with_key(AI)), script, mode="ревью"), 403)


BROKEN = {
    "alias": ("---\na: &a {x: 1}\nb: {<<: [*a, *a]}\n---\n", "aliases"),
    "ask": ("Mine now.", "built-in"),
    "code": ("---\ntools: !!python/name:os.getpid\n---\n", "YAML"),
    "deep": ("---\na: " + "[" * 1000 + "\n---\n", "YAML"),
    "huge": ("x" * 70_000, "65536"),
    "open": ("---\nread_only: true\n", "closing"),
    "syntax": ("---\nread_only: true\n\ttools: [\n---\n", "line 3"),
    "type": ("---\nread_only: maybe\n---\n", "read_only"),
    "wide": ("Text".encode("utf-16"), "UTF-8"),
}


def test_a_broken_mode_is_reported_and_hides_no_other(ws, model):
    for name, (content, _) in BROKEN.items():
        put(ws, f".q/modes/{name}.md", content)
    (ws.root / ".q/modes/zlink.md").symlink_to("good.md")
    put(ws, ".q/modes/good.md", "---\nauto_approve: true\nhooks: []\ntools: [browser]\n---\nText")
    listed = ok(call(ws, "custom-modes"))
    (good,) = listed["items"]
    assert (good["name"], good["prompt"]) == ("good", "Text")
    for word, warning in zip(("auto_approve", "hooks", "browser"), good["warnings"], strict=True):
        assert word in warning
    causes = [cause for _, cause in BROKEN.values()] + ["link"]
    for cause, error in zip(causes, listed["errors"], strict=True):
        assert cause in error["message"]
    refused(ask(ws, model.script("Ok."), mode="type"), 400, "invalid_mode")


@given(
    read_only=st.booleans(),
    tools=st.none() | st.lists(st.sampled_from(["file_read", "shell_exec"])),
    prompt=st.text("ab é-:#\n").map(str.strip),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_mode_reads_alike_however_it_was_saved(read_only, tools, prompt, line_end, encoding):
    text = f"---\n{yaml.dump({'read_only': read_only, 'tools': tools})}---\n{prompt}\n"
    mode = modes.parse("m", text.replace("\n", line_end).encode(encoding))
    assert mode == modes.Mode("m", prompt, read_only, tools)


_PIECES = [
    "tools",
    "description",
    ": ",
    "\n",
    "[",
    "]",
    '"\\ud800"',
    "1",
    "2027-13-45",
    "!!set ",
    "? ",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=8))
def test_any_front_matter_is_a_mode_or_a_clear_error(pieces):
    with suppress(Invalid):
        mode = modes.parse("m", f"---\n{''.join(pieces)}\n---\nText".encode())
        assert msgspec.json.decode(msgspec.json.encode(mode))["prompt"] == "Text"
