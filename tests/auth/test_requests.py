"""What holds for any request."""

import json
import time
from contextlib import ExitStack

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import overrides
from app.errors import OverrideForbidden
from scripts.lab.processes import free_port, listening, running, wait_for
from tests.support.api import Api, Session, ok, refused
from tests.support.settings import SMALL

pytestmark = pytest.mark.one_database


def test_health_and_offline_docs_need_no_key(stack):
    with httpx.Client(base_url=stack.url) as nobody:
        assert ok(nobody.get("/healthz")) == ok(nobody.get("/readyz")) == {"status": "ok"}
        tool = ok(nobody.get("/openapi.json"))["paths"][
            "/v1/workspaces/{workspace_id}/tools/shell_exec"
        ]
        assert "requestBody" in tool["post"]
        page = nobody.get("/docs").text
        assert "http" not in page
        for name in ("swagger-ui.css", "swagger-ui-bundle.js", "start.js"):
            assert name in page and nobody.get(f"/docs/{name}").status_code == 200


def test_every_error_has_one_shape(api, ws):
    refused(api.get("/nowhere"), 404)
    refused(api.put("/v1/workspaces"), 405)
    refused(ws.tool("browser"), 400, "tool_unavailable_for_workspace_resources")
    for arguments in ({}, {"command": 1}, {"command": "\0"}, {"command": "", "env": {"A=B": ""}}):
        refused(ws.tool("shell_exec", **arguments), 400)
    for directory, status in (("..", 400), ("/tmp", 400), ("missing", 404)):
        refused(ws.tool("shell_exec", command="true", directory=directory), status)


def test_bodies(ws):
    def post(body):
        return ws.post("tools/shell_exec", content=body)

    saved_on_windows = '\ufeff{\r\n"command": "echo é"\r\n}'
    assert ok(post(saved_on_windows.encode()))["stdout"] == "é\n"
    assert ok(post(iter([b'{"command":', b'"echo chunked"}'])))["stdout"] == "chunked\n"
    assert "UTF-8" in refused(post(saved_on_windows.encode("utf-16")), 400)
    for body in (
        b"{",
        b"[]",
        b"null",
        b'{"command": "\\ud800"}',
        b'{"command": "", "timeout": NaN}',
    ):
        refused(post(body), 400)
    for depth in (100, 40_000):
        assert "nest" in refused(post(b"[" * depth + b"]" * depth), 400)
    assert str(8 * 2**20) in refused(post(json.dumps({"command": "#" * 9_000_000})), 413)


documents = st.recursive(
    st.sampled_from(["cwd", 1, None]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "cwd", "cwds"]), inner),
)


@given(documents)
def test_the_ban_finds_a_key_at_any_depth_and_nothing_else(document):
    try:
        overrides.check_document(document)
        banned = False
    except OverrideForbidden:
        banned = True
    assert banned == ('"cwd":' in json.dumps(document))


def test_a_tenants_rate_is_its_own(lab):
    stack = lab.stack(**SMALL)
    noisy, quiet = (Api.new_tenant(lab, stack) for _ in range(2))
    statuses = [noisy.get("/v1/keys").status_code for _ in range(300)]
    response = noisy.get("/v1/keys")
    assert set(statuses) == {200} and "300 requests" in refused(response, 429)
    assert 1 <= int(response.headers["Retry-After"]) <= 60
    ok(quiet.get("/v1/keys"))

    no_guesses = [quiet.get("/v1/keys", headers={"Authorization": ""}) for _ in range(6)]
    assert {response.status_code for response in no_guesses} == {401}
    guesses = [quiet.get("/v1/keys", headers={"Authorization": f"Bearer {n}"}) for n in range(6)]
    assert [guess.status_code for guess in guesses] == [401] * 5 + [429]
    ok(quiet.get("/v1/keys"))


def test_one_tenant_cannot_hold_all_threads(lab):
    stack = lab.stack(**SMALL)
    ws, other = (Api.new_tenant(lab, stack).workspace() for _ in range(2))
    session = Session(ws)
    url = f"{ws.url}/{session.start('sleep 60').path}/output"
    with ExitStack() as streams:
        statuses = [streams.enter_context(ws.api.stream("GET", url)).status_code for _ in range(12)]
        assert statuses == [200] * 4 + [429] * 8
        assert other.out("echo served") == "served\n"
    wait_for(lambda: time.sleep(0.3) or ws.delete(session.path).status_code == 204)


def test_redis_counts_for_every_worker(lab, own_stack):
    port = free_port()
    server = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with running(server, lab.new_path("redis"), cwd=lab.folder):
        wait_for(lambda: listening(port))
        given = {"PADDOCK_RATE_LIMIT_URL": f"redis://127.0.0.1:{port}", "PADDOCK_API_WORKERS": "2"}
        api = Api.new_tenant(lab, own_stack(**given, PADDOCK_REQUESTS_PER_MINUTE="20"))
        api.headers["Connection"] = "close"
        assert [api.get("/v1/keys").status_code for _ in range(22)] == [200] * 20 + [429] * 2
    refused(api.get("/v1/keys"), 503)
