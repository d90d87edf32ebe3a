import json

import pytest

from scripts.lab.model import USAGE, Raw, ScriptedModel, delta, events
from tests.agents.fixtures import CONTEXT_CHARS, SECRET
from tests.agents.support import AI, READ, Held, new_agent, put, sse_events
from tests.support.api import Api, ok, refused

pytestmark = pytest.mark.one_database


def ask(api, script, *context, url="/v1/answer", **fields):
    items = [{"type": kind, "reference": reference} for kind, reference in context]
    return api.post(url, json={"query": script.prompt, "explicit_context": items, **fields})


def sent(script):
    return script.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("url", ["/v1/answer", "/api/v1/answer"])
def test_an_answer_needs_no_workspace(api, model, url):
    script = model.script("Forty-two.")
    answer = ok(ask(api.with_key(AI), script, url=url, extra_context={"hint": "6 * 7"}))
    assert answer == {"answer": "Forty-two.", "sources": [], "truncated": False, "usage": USAGE}
    assert "6 * 7" in sent(script)
    assert len(api.audit(action="answer.create")) == 1
    assert AI in refused(ask(api.with_key(READ), script, url=url), 403)
    refused(ask(api, script, url=url, extra_context={"a": [{"cwd": "/"}]}), 422)


def test_an_answer_streams(api, ws, model):
    put(ws, "a", "text")
    text = "One\n\nдва three \0 four."
    response = ask(api, model.script(text), ("file", "a"), workspace_id=ws.id, stream=True)
    *deltas, (_, name, done) = sse_events(response)
    assert len(deltas) > 1 and "".join(data["text"] for _, _, data in deltas) == text
    assert (name, done["answer"], done["usage"]) == ("done", text, USAGE)
    assert done["sources"][0]["path"] == "a"


def test_sources_are_named(api, ws, model):
    put(ws, "数据 1.txt", b"\xef\xbb\xbfalpha\r\n")
    put(ws, "src/b.py", "beta")
    put(ws, "src/picture", b"\0\1")
    put(ws, "src/node_modules/c.js", "gamma")
    put(ws, "other.py", "one\nthe Needle\n")
    script = model.script("Ok.")
    context = [("folder", "src"), ("file", "数据 1.txt"), ("codebase", "needle")]
    file, search, folder = ok(ask(api, script, *context, workspace_id=ws.id))["sources"]
    assert (file["path"], file["truncated"]) == ("数据 1.txt", False)
    assert search["matches"] == [{"path": "other.py", "line": 2}]
    assert [taken["path"] for taken in folder["files"]] == ["src/b.py"]
    assert folder["left_out"] == [{"path": "src/picture", "code": "not_text"}]
    assert all(part in sent(script) for part in (">\nalpha", "beta", "other.py:2: the Needle"))
    assert "gamma" not in sent(script)


def test_what_is_asked_for_twice_is_sent_once(api, ws, model):
    put(ws, ".q/plans/p.md", "the plan")
    put(ws, "src/a", "the file")
    script = model.script("Ok.")
    context = [("plan", "p"), ("file", "src/a"), ("file", "src/a"), ("folder", "src")]
    answer = ok(ask(api, script, *context, workspace_id=ws.id, load_plan_id="p"))
    plan, file, folder = answer["sources"]
    assert (plan["type"], file["path"], folder["files"][0]["path"]) == ("plan", "src/a", "src/a")
    assert (sent(script).count("the plan"), sent(script).count("the file")) == (1, 1)


def test_context_is_bounded_and_says_where_it_was_cut(api, ws, model):
    put(ws, "big", "x" * 2_000_000)
    put(ws, "more/a", "never sent")
    script = model.script("Ok.")
    context = [("file", "big"), ("folder", "more"), ("codebase", "never")]
    sources = ok(ask(api, script, *context, workspace_id=ws.id))["sources"]
    assert [source["truncated"] for source in sources] == [True] * 3
    assert CONTEXT_CHARS * 0.9 < len(sent(script)) <= CONTEXT_CHARS
    assert "CONTEXT_CHARS" in refused(ask(api, script, extra_context="x" * CONTEXT_CHARS), 413)


@pytest.mark.parametrize(
    ("kind", "reference", "status"),
    [
        ("git", "HEAD", 400),
        ("terminal", "last", 400),
        ("file", "/app/a", 400),
        ("file", "app/../private", 400),
        ("file", "app/link", 400),
        ("file", "app/wide", 400),
        ("file", "app/missing", 404),
        ("file", "private", 403),
        ("folder", "app-old", 403),
        ("plan", "any", 403),
        ("plan", "../../app/a", 400),
    ],
)
def test_context_that_is_refused_reaches_no_model(api, model, kind, reference, status):
    ws, script = api.workspace(allow_subpaths=["app"]), model.script("Ok.")
    for path in ("private", "app-old/a"):
        put(ws, path, "hidden")
    put(ws, "app/a", "shown")
    put(ws, "app/wide", "text".encode("utf-16"))
    (ws.root / "app/link").symlink_to("../private")
    refused(ask(api, script, (kind, reference), workspace_id=ws.id), status)
    assert not script.requests
    ok(ask(api, script, ("folder", "."), ("codebase", "h"), workspace_id=ws.id))
    assert "shown" in sent(script) and "hidden" not in sent(script)


def test_context_needs_a_workspace_that_the_caller_may_read(api, ws, stranger, model):
    put(ws, "a", "text")
    script, context = model.script("Ok."), ("file", "a")
    assert "workspace_id" in refused(ask(api, script, context), 400)
    assert READ in refused(ask(api.with_key(AI), script, context, workspace_id=ws.id), 403)
    refused(ask(stranger, script, context, workspace_id=ws.id), 404, "workspace_not_found")
    assert not script.requests
    ok(ask(api.with_key(AI, READ), script, context, workspace_id=ws.id))


def test_dlp_comes_before_the_model(api, model):
    ws, script = api.workspace(dlp_mode="label"), model.script("Ok.")
    put(ws, "keys", SECRET)
    put(ws, "plain", "AKIA is a prefix")
    (source,) = ok(ask(api, script, ("file", "keys"), workspace_id=ws.id))["sources"]
    assert source["sensitivity"][0]["class"] == "secret.credential"
    assert SECRET in sent(script)
    ws.change(dlp_mode="deny")
    refused(ask(api, script, ("file", "keys"), workspace_id=ws.id), 403, "dlp_denied")
    for words in ({"query": SECRET}, {"extra_context": {"log": [f"line\n{SECRET}"]}}):
        refused(ask(api, script, workspace_id=ws.id, **words), 403, "dlp_denied")
    assert len(script.requests) == 1
    ok(ask(api, script, ("folder", "."), ("codebase", "AKIA"), workspace_id=ws.id))
    assert "is a prefix" in sent(script) and SECRET not in sent(script)


def test_an_answer_is_withheld_if_dlp_was_turned_on_meanwhile(api, ws, model):
    put(ws, "keys", SECRET)
    script = model.script(lambda _request: ws.change(dlp_mode="deny") and f"It is {SECRET}")
    response = ask(api, script, ("file", "keys"), workspace_id=ws.id)
    assert SECRET not in response.text
    refused(response, 409)


LEAK = json.dumps({"error": {"message": f"Wrong key {ScriptedModel.key} at 127.0.0.1"}}).encode()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (Raw(LEAK, 429, {"Retry-After": "7"}), 429, "model_rate_limited"),
        (Raw(LEAK, 401), 502, "model_refused"),
        (Raw(LEAK, 400), 502, "model_refused"),
        (Raw(LEAK, 503), 502, "model_unavailable"),
        (Raw(LEAK), 502, "model_malformed_reply"),
        (Raw(b"<html>\xff"), 502, "model_malformed_reply"),
        (Raw(b'{"choices": []}'), 502, "model_malformed_reply"),
        (Raw(b'{"choices": [{"message": {"content": 5}}]}'), 502, "model_malformed_reply"),
        ("\ud800", 502, "model_malformed_reply"),
        ("", 502, "model_malformed_reply"),
    ],
)
def test_a_models_fault_is_named_without_its_words(api, model, stream, reply, status, code):
    response = ask(api, model.script(reply), stream=stream)
    refused(response, status, code)
    assert ScriptedModel.key not in response.text and "127.0.0.1" not in response.text
    assert response.headers.get("Retry-After") == ("7" if status == 429 else None)


@pytest.mark.parametrize("ending", [[], [json.loads(LEAK)], [[1]]])
def test_a_stream_that_breaks_off_is_no_answer_and_no_plan(api, ws, model, ending):
    script = model.script(events(delta("Half"), *ending))
    response = ask(api, script, stream=True, mode="plan", save_plan=True, workspace_id=ws.id)
    assert [name for _, name, _ in sse_events(response)] == ["delta", "error"]
    assert ScriptedModel.key not in response.text
    assert not any(ws.root.iterdir())


def test_a_slow_or_absent_endpoint(lab, own_stack):
    with ScriptedModel() as model:
        api = Api.new_tenant(lab, own_stack(**model.settings, PADDOCK_MODEL_TIMEOUT="1"))
        script = model.script(held := Held("Late."))
        refused(ask(api, script), 504, "model_timeout")
        refused(ask(api, script, stream=True), 504, "model_timeout")
        held.release.set()
    refused(ask(api, script), 502, "model_unavailable")


def test_no_model(lab):
    api = Api.new_tenant(lab, lab.stack())
    runs = f"/v1/agents/{new_agent(api)}/runs"
    for response in (
        api.post("/v1/answer", json={"query": "?"}),
        api.post(runs, json={"input": "?"}),
    ):
        assert "PADDOCK_MODEL_URL" in refused(response, 503, "model_not_configured")
