import pytest

from scripts.bench.dlp_samples import Samples
from tests.support.api import ok

pytestmark = pytest.mark.one_database


def test_deny_closes_each_way_that_label_leaves_open(api):
    ws, token, key = api.workspace(dlp_mode="label"), Samples().tokens()["GitHub"], Samples().pem()
    (ws.root / ".env").write_text(f"\ufeffNAME=demo\r\nGH={token}\r\n")
    (ws.root / "id_rsa").write_text(key)
    material = key.splitlines()[-3]

    def over_mcp(name, **arguments):
        params = {"name": name, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return ws.post("mcp", json=body)

    def in_a_session(command):
        session = ok(ws.post("sessions"), 201)["session_id"]
        answer = ws.post(f"sessions/{session}/commands", json={"command": command})
        ws.delete(f"sessions/{session}")
        return answer

    ways = {
        "read": lambda: ws.get("files/.env"),
        "part": lambda: ws.get("files/id_rsa?offset=100"),
        "download": lambda: ws.get("artifacts/.env"),
        "export": lambda: ws.get("archive?format=tar&partial=true"),
        "search": lambda: ws.tool("grep_search", text="GH="),
        "mcp": lambda: over_mcp("file_read", path=".env"),
        "stderr": lambda: over_mcp("shell_exec", command="cat .env >&2"),
        "cut output": lambda: ws.tool("shell_exec", command="cat id_rsa", max_output_bytes=500),
        "session": lambda: in_a_session("head -c 30 .env; sleep 0.1; tail -c +31 .env; cat id_rsa"),
    }

    def leaking():
        texts = {name: way().text for name, way in ways.items()}
        return {name for name, text in texts.items() if token[-20:] in text or material in text}

    assert leaking() == set(ways)
    ws.change(dlp_mode="deny")
    assert leaking() == set()
    assert "NAME=demo" in ws.out("cat .env")
