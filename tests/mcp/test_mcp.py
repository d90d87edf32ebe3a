import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from scripts.lab.processes import wait_for
from tests.support.api import Api, ok, refused

pytestmark = pytest.mark.one_database

BANNED = "workspace_paths_and_sandbox_overrides_forbidden_use_workspace_id"
STATELESS = "2026-07-28"


@asynccontextmanager
async def connected(ws, mode):
    url, headers = f"{ws.api.stack.url}{ws.url}/mcp", {"Authorization": f"Bearer {ws.api.key}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}


def stateless(ws, method, version=STATELESS, headers=None, timeout=30, **params):
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    sent = {
        "MCP-Protocol-Version": version,
        "Mcp-Method": method,
        "Mcp-Name": params.get("name", ""),
    }
    body = message(method, _meta=meta, **params)
    return ws.post("mcp", json=body, headers=sent | (headers or {}), timeout=timeout)


def call(ws, name, /, **arguments):
    return ok(ws.post("mcp", json=message("tools/call", name=name, arguments=arguments)))["result"]


def error_code(result):
    assert result["isError"]
    return json.loads(result["content"][0]["text"])["error"]["code"]


@pytest.mark.parametrize(
    ("mode", "agreed"), [("legacy", "2025-11-25"), ("auto", STATELESS), (STATELESS, STATELESS)]
)
def test_the_official_client_lists_and_calls_tools(ws, mode, agreed):
    async def use():
        async with connected(ws, mode) as client:
            assert client.protocol_version == agreed
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            await client.call_tool("file_write", {"path": "数据.txt", "content": "héllo\n"})
            ran = await client.call_tool("shell_exec", {"command": "cat *.txt"})
            return tools, ran, await client.call_tool("file_read", {"path": "../x"})

    tools, ran, escape = asyncio.run(use())
    assert {name: tool.input_schema for name, tool in tools.items()} == {
        tool["name"]: tool["input_schema"] for tool in ok(ws.get("tools"))["items"]
    }
    assert tools["file_read"].annotations.read_only_hint
    assert tools["file_delete"].annotations.destructive_hint
    assert not tools["shell_exec"].annotations.read_only_hint
    assert tools["shell_exec"].annotations.open_world_hint is False
    assert not ran.is_error and ran.structured_content["stdout"] == "héllo\n"
    assert json.loads(ran.content[0].text) == ran.structured_content
    assert escape.is_error and "invalid_path" in escape.content[0].text


def test_the_handshake_agrees_on_a_revision(ws):
    known = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
    for asked, agreed in [*zip(known, known, strict=True), ("2099-01-01", known[-1])]:
        result = ok(ws.post("mcp", json=message("initialize", protocolVersion=asked)))["result"]
        assert result["protocolVersion"] == agreed
    taken = ws.post("mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (taken.status_code, taken.content) == (202, b"")
    assert ok(ws.post("mcp", json=message("ping"))) == {"jsonrpc": "2.0", "id": 7, "result": {}}
    assert ws.get("mcp").status_code == ws.delete("mcp").status_code == 405


def test_a_refusal_is_a_result_that_the_model_sees(ws):
    reader = ws.through(ws.api.with_key("workspace:read"))
    listed = ok(reader.post("mcp", json=message("tools/list")))["result"]["tools"]
    assert listed and all(tool["annotations"]["readOnlyHint"] for tool in listed)
    assert (
        "workspace:execute" in call(reader, "shell_exec", command="touch x")["content"][0]["text"]
    )
    assert error_code(call(ws, "browser")) == "tool_unavailable_for_workspace_resources"
    assert error_code(call(ws, "shell_exec")) == "invalid_request"
    assert error_code(call(ws, "shell_exec", command="touch x", cwd="/")) == BANNED
    assert not (ws.root / "x").exists()
    assert BANNED in [event["detail"].get("code") for event in ws.api.audit()]
    assert not call(ws, "shell_exec", command="touch x")["isError"] and (ws.root / "x").exists()


def test_a_banned_key_outside_the_arguments_is_422(ws):
    good = message("tools/call", name="shell_exec", arguments={"command": "touch x"})
    for body in (
        good | {"cwd": "/"},
        good | {"params": good["params"] | {"_meta": {"sandbox": "none"}}},
        [good, message("tools/list", arguments={"cwd": "/"})],
    ):
        refused(ws.post("mcp", json=body), 422, BANNED)
    assert not (ws.root / "x").exists()


def test_output_is_sized_for_a_model(ws):
    result = call(ws, "shell_exec", command="seq 100000")["structuredContent"]
    assert result["stdout_truncated"] and len(result["stdout"]) < 31_000


def test_keys_and_tenants_are_checked_on_every_message(ws, stranger):
    refused(ws.through(stranger).post("mcp", json=message("ping")), 404)
    refused(ws.post("mcp", json=message("ping"), headers={"Authorization": "Bearer no"}), 401)
    ok(ws.post("mcp", json=message("ping")))
    ws.revoke()
    refused(ws.post("mcp", json=message("ping")), 404)


def test_malformed_messages_get_json_rpc_errors(ws):
    assert ok(ws.post("mcp", content=b"{"), 400)["error"]["code"] == -32700
    for body in ({}, 3, [], message("ping") | {"id": None}, message("ping") | {"params": [1]}):
        assert ok(ws.post("mcp", json=body), 400)["error"]["code"] == -32600
    assert ok(ws.post("mcp", json=message("resources/list")))["error"]["code"] == -32601
    assert ok(ws.post("mcp", json=message("tools/call", name=[])))["error"]["code"] == -32602


def test_stateless_requests_must_agree_with_their_headers(ws):
    run = {"name": "shell_exec", "arguments": {"command": "touch x"}}
    for header in ("Mcp-Name", "Mcp-Method", "MCP-Protocol-Version"):
        reply = stateless(ws, "tools/call", headers={header: "other"}, **run)
        assert ok(reply, 400)["error"]["code"] == -32020
    error = ok(stateless(ws, "tools/call", "2099-01-01", **run), 400)["error"]
    assert error["code"] == -32022 and STATELESS in error["data"]["supported"]
    bare = ws.post("mcp", json=message("tools/list"), headers={"MCP-Protocol-Version": STATELESS})
    assert ok(bare, 400)["error"]["code"] == -32602
    assert ok(stateless(ws, "ping"), 404)["error"]["code"] == -32601
    assert not (ws.root / "x").exists()
    assert ok(stateless(ws, "tools/call", **run))["result"]["resultType"] == "complete"


def test_only_the_revision_with_batches_takes_them(ws):
    batch = [message("ping"), {"jsonrpc": "2.0", "method": "notifications/initialized"}, 5]
    pong, fault = ok(ws.post("mcp", json=batch))
    assert (pong["result"], fault["error"]["code"]) == ({}, -32600)
    ok(ws.post("mcp", json=batch, headers={"MCP-Protocol-Version": "2025-06-18"}), 400)
    ok(ws.post("mcp", json=batch * 6), 400)


def test_hanging_up_cancels_a_stateless_call(ws):
    hold = {"command": "exec 9>lock; flock 9; touch held; sleep 100", "timeout": 100}
    with pytest.raises(httpx.ReadTimeout):
        stateless(ws, "tools/call", name="shell_exec", arguments=hold, timeout=2)
    wait_for((ws.root / "held").exists, 10)
    assert ws.out("flock -w 20 lock echo free") == "free\n"


def test_pages_of_other_origins_are_refused(lab, own_stack):
    stack = own_stack(PADDOCK_MCP_ORIGINS="https://app.example/, https://b.example")
    ws = Api.new_tenant(lab, stack).workspace()
    for origin in (stack.url, "https://app.example", "https://b.example"):
        ok(ws.post("mcp", json=message("ping"), headers={"Origin": origin}))
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
    ):
        refused(ws.post("mcp", json=message("ping"), headers=headers), 403, "origin_forbidden")


def test_the_documented_example_runs(ws):
    example = Path("docs/mcp.md").read_text().split("```python")[1].split("```")[0]
    env = {"PADDOCK_URL": ws.api.stack.url, "PADDOCK_WORKSPACE_ID": ws.id}
    env["PADDOCK_API_KEY"] = ws.api.key
    assert subprocess.check_output([sys.executable, "-c", example], env=env) == b"hello\n\n"
