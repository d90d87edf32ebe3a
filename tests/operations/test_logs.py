import json
import logging
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd import logs
from scripts.lab.processes import wait_for
from tests.support.api import refused


def lines(api):
    text = api.stack.log.read_text().rpartition("\n")[0]
    return [json.loads(line) for line in text.split("\n") if line.startswith("{")]


def line_for(api, answer, logger="app"):
    wanted = {"request_id": answer.headers["X-Request-Id"], "logger": logger}.items()
    return wait_for(lambda: next((x for x in lines(api) if wanted <= x.items()), None), 10)


def test_an_answer_names_its_line_in_the_log(watched):
    ws = watched.workspace()
    first, second = ws.tool("shell_exec", command="true"), ws.tool("browser")
    line = line_for(watched, first)
    assert (line["method"], line["status"], line["workspace_id"]) == ("POST", 200, ws.id)
    assert (line["tenant_id"], line["key_id"]) == (watched.tenant_id, watched.key_id)
    assert line_for(watched, second)["code"] == "tool_unavailable_for_workspace_resources"


def test_sandboxd_logs_under_the_same_request_id(watched):
    (tools := watched.host_folder / "tools").mkdir()
    ws = watched.attach(read_only_folders=[str(tools)])
    tools.rmdir()
    answer = ws.tool("shell_exec", command="true")
    refused(answer, 409)
    assert "folder_unavailable" in line_for(watched, answer, "sandboxd")["message"]


def test_nothing_that_a_caller_sends_reaches_the_log(watched):
    ws, word = watched.workspace(), "hunter2hunter2"
    ws.sh(f"echo {word}", env={"A": word}, stdin=word)
    ws.get(f"files/{word}", params={"q": word}, headers={"X-Request-Id": word})
    watched.get(f"/v1/workspaces/{word}")
    # The parser's error quotes the header.
    with socket.create_connection(("127.0.0.1", watched.base_url.port)) as raw:
        raw.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {watched.key}\r\n\r\n".encode())
        assert raw.recv(64).startswith(b"HTTP/1.1 400")
    line_for(watched, watched.get("/v1/keys", headers={"Authorization": f"Bearer {word}"}))
    text = watched.stack.log.read_text()
    assert word not in text
    assert watched.key not in text


@pytest.fixture
def logged(capfd, monkeypatch):
    monkeypatch.setenv("PADDOCK_MODEL_KEY", "sk-model.key")
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.set_up()

    def log(text):
        logging.getLogger("app").error("%s", text, exc_info=ValueError(text))
        (line,) = capfd.readouterr().err.split("\n")[:-1]
        return json.loads(line)

    return log


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("no postgresql://app:p@ss:w0rd@db/paddock", "w0rd"),
        ("no redis://:w0rd@cache", "w0rd"),
        ("{'Authorization': 'Bearer abc'}", "abc"),
        ("Incorrect API key: sk-model.key.", "sk-model.key"),
        ("pdk_" + "a-_Z" * 10, "a-_Z"),
    ],
)
def test_an_error_that_quotes_a_secret_is_masked(logged, text, secret):
    line = logged(text)
    assert "[masked]" in line["message"]
    assert secret not in json.dumps(line)


@given(st.text(st.characters(exclude_characters=":_ ")))
def test_any_text_stays_one_line(logged, text):
    assert logged(text)["message"] == text.encode(errors="backslashreplace").decode()
