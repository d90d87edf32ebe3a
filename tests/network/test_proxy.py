"""Commands reach servers that these tests start on loopback, and only through the proxy."""

import hashlib
import random
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from app import sandbox
from sandboxd.egress.proxy import AUDITED_PER_MINUTE, WORKSPACE_CONNECTIONS
from sandboxd.protocol.commands import Command, Exec, Policy, Result
from scripts.lab.processes import free_port, wait_for
from tests.network.origin import Origin
from tests.support.api import ok, refused

one_database = pytest.mark.one_database
both_ways = pytest.mark.parametrize("curl", ["curl -sS", "curl -sS --proxytunnel"])

PRELUDE = """\
import socket, sys, threading, time
def ask(text):
    proxy = socket.create_connection(("127.0.0.1", 3128))
    proxy.sendall(text.encode())
    return proxy
def answer(text):
    return ask(text).makefile("rb").read().decode()
"""


def python(ws, code):
    result = ok(ws.tool("code_exec", code=PRELUDE + textwrap.dedent(code), timeout=120))
    assert result["exit_code"] == 0, result
    return result["stdout"]


@one_database
def test_allowed_hosts_lie_within_the_operators_list(api, ws):
    given = ["LocalHost:80", "localhost:80", "a.paddock.invalid:443"]
    assert ws.change(allowed_hosts=given)["allowed_hosts"] == given[1:]
    for host, status in (("a.paddock.invalid", 403), ("127.0.0.2", 403), ("http://localhost", 400)):
        response = api.post("/v1/workspaces", json={"label": "x", "allowed_hosts": [host]})
        assert host in refused(response, status)


@one_database
@both_ways
def test_bytes_pass_unchanged(online, origin, curl):
    data = random.Random(0).randbytes(8_000_000)
    (online.root / "sent").write_bytes(data)
    echoed = online.out(f"{curl} --data-binary @sent {origin.url} {origin.url} | sha256sum")
    assert echoed.split()[0] == hashlib.sha256(data * 2).hexdigest()
    cut = online.sh(f"{curl} --data-binary @sent {origin.url}/cut-short >/dev/null")
    assert cut["exit_code"] == 18


@one_database
def test_the_proxy_is_the_only_way_out(ws, online, origin):
    assert ws.sh(f"curl -sS {origin.url}")["exit_code"] == 7
    assert ws.sh(f"curl -sS -x 127.0.0.1:3128 {origin.url}")["exit_code"] == 7
    assert online.sh(f"curl -sS --noproxy '*' {origin.url}")["exit_code"] == 7
    assert origin.seen == []
    assert online.out(f"curl -sS {origin.url}") == "hello"


@one_database
def test_the_operators_list_holds_whatever_sandboxd_is_told(api, ws, origin):
    with Origin("127.0.0.2") as other:
        claimed = (origin.host, other.host)
        policy = Policy(api.tenant_id, ws.id, "native", "rw", allowed_hosts=claimed)
        result = sandbox.call(Exec(policy, Command(f"curl -s {origin.url} {other.url}")), Result)
    assert result.stdout.startswith(f"hello{other.host} is not allowed".encode())
    assert b"PADDOCK_ALLOWED_HOSTS" in result.stdout and other.seen == []


@one_database
def test_a_commands_own_server_is_still_local(online):
    serve = "echo mine >page; python3 -m http.server 8000 2>/dev/null >&2 &"
    assert online.out(f"{serve} curl -s --retry 20 --retry-connrefused localhost:8000/page") == (
        "mine\n"
    )


@one_database
def test_a_name_is_resolved_by_the_proxy(api, origin):
    ws = api.workspace(allowed_hosts=[f"localhost:{origin.server_port}"])
    assert ws.out(f"curl -sS localhost:{origin.server_port}") == "hello"


def test_a_refusal_names_the_host_and_is_audited_once(api, stranger, online, origin):
    with Origin() as other:
        assert stranger.workspace(allowed_hosts=[other.host]).out(f"curl {other.url}") == "hello"
        plain = online.out(f"curl -s {other.url}/private?token=1")
        tunnelled = online.sh(f"curl -v https://{other.host}")["stderr"]
        assert len(other.seen) == 1
    for text in (plain, tunnelled):
        assert f"{other.host} is not allowed" in text and "allowed_hosts" in text
    (event,) = api.audit(action="network.connect")
    assert (event["workspace_id"], event["outcome"]) == (online.id, "refused")
    detail = {"host": "127.0.0.1", "port": other.server_port, "code": "host_not_allowed"}
    assert event["detail"] == detail
    assert stranger.audit(action="network.connect") == []


@one_database
def test_refusals_are_audited_at_a_bounded_rate(api, online):
    urls = "'http://[1-60].paddock.invalid/'"
    assert online.out(f"curl -s --parallel --parallel-immediate {urls}").count("not allowed") == 60
    events = api.audit(action="network.connect", limit=100)
    assert len(events) == AUDITED_PER_MINUTE
    assert sum("limit_reached" in event["detail"] for event in events) == 1


@one_database
def test_a_change_of_the_list_holds_for_the_next_command(online, origin):
    assert online.out(f"curl -s {origin.url}") == "hello"
    online.change(allowed_hosts=[f"127.0.0.1:{free_port()}"])
    assert "is not allowed" in online.out(f"curl -s {origin.url}")


@one_database
def test_each_request_on_a_connection_is_judged(online, origin):
    with Origin() as other:
        asked = [
            f"GET {url}/ HTTP/1.1\r\nHost: x\r\n\r\n" for url in [origin.url] * 2 + [other.url]
        ]
        text = python(online, f"print(answer({''.join(asked)!r}))")
    assert text.count("hello") == 2 and "403" in text and other.seen == []
    assert origin.seen[0].peer == origin.seen[1].peer


@one_database
def test_the_server_gets_the_judged_host_and_no_header_meant_for_the_proxy(online, origin):
    given = (
        "Host: other.site",
        "Proxy-Authorization: x",
        "Connection: X-Hop",
        "X-Hop: 1",
        "X-A: 1",
    )
    online.out(f"curl -s '{origin.url}?q=%20' " + " ".join(f"-H '{header}'" for header in given))
    (request,) = origin.seen
    assert (request.line, request.headers["Host"]) == ("GET /?q=%20", origin.host)
    assert set(request.headers) == {"Host", "User-Agent", "Accept", "X-A"}


@one_database
def test_every_kind_of_body(online, origin):
    paths = " ".join(f"{origin.url}/{path}" for path in ("chunked", "until-closed", "then-close"))
    assert online.out(f"curl -sS {paths} {origin.url}") == "onetwoall of ithellohello"
    assert online.out(f"curl -sS --http1.0 {origin.url}/chunked") == "onetwo"
    assert online.out(f"curl -sSI {origin.url} {origin.url}").count("Content-Length: 5") == 2
    assert online.out(f"echo up | curl -sS -T - -X POST {origin.url}/") == "up\n"
    assert online.sh(f"curl -sS {origin.url}/cut-short")["exit_code"] == 18


@one_database
def test_a_body_has_one_length(online, origin):
    head = "Host: x\r\nConnection: close\r\nContent-Length: 1\r\nTransfer-Encoding: chunked"
    request = f"POST {origin.url}/ HTTP/1.1\r\n{head}\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    python(online, f"answer({request!r})")
    assert [(seen.body, seen.headers["Content-Length"]) for seen in origin.seen] == [(b"ab", None)]


@one_database
def test_a_tunnel_carries_early_bytes_and_a_half_close(online, origin):
    request = f"CONNECT {origin.host} HTTP/1.0\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\n\r\n"
    code = f"p = ask({request!r}); p.shutdown(socket.SHUT_WR); print(p.makefile().read())"
    assert python(online, code).endswith("hello\n")


@one_database
def test_bad_requests_get_an_answer(online, origin):
    expected = {
        "\x16\x03\x01 not HTTP\r\n\r\n": "400",
        "GET / HTTP/1.0\r\n\r\n": "400",
        f"GET ftp://{origin.host}/ HTTP/1.0\r\n\r\n": "400",
        "CONNECT 127.0.0.1 HTTP/1.0\r\n\r\n": "400",
        f"CONNECT 127.1:{origin.server_port} HTTP/1.0\r\n\r\n": "400",
        f"GET http://{origin.host}@localhost:1/ HTTP/1.0\r\n\r\n": "403",
        f"GET {origin.url} HTTP/1.0\r\nX: {'x' * 70_000}": "431",
    }
    code = f"for text in {list(expected)!r}: print(ask(text).recv(12).decode()[9:])"
    assert python(online, code).split() == list(expected.values())
    assert origin.seen == []


@one_database
def test_a_server_that_is_down_is_named(api):
    with Origin() as gone:
        ws = api.workspace(allowed_hosts=[gone.host])
    assert ws.out(f"curl -s {gone.url}") == f"{gone.host} did not answer: Connection refused.\n"


@one_database
def test_a_workspace_that_holds_its_whole_share_starves_no_other(api, online, origin):
    hog = f"""
        import os, select
        share = {WORKSPACE_CONNECTIONS}
        held = [ask("CONNECT {origin.host} HTTP/1.0\\r\\n\\r\\n") for _ in range(share + 9)]
        waiting = held[share:]
        print(all(b"200" in p.recv(99) for p in held[:share]))
        open("full", "w").close()
        while not os.path.exists("go"): time.sleep(0.02)
        print(select.select(waiting, [], [], 0)[0])
        for p in held[:9]: p.close()
        print(all(b"200" in p.recv(99) for p in waiting))
    """
    with ThreadPoolExecutor() as pool:
        held = pool.submit(python, online, hog)
        wait_for((online.root / "full").exists)
        assert api.workspace(allowed_hosts=[origin.host]).out(f"curl -s {origin.url}") == "hello"
        (online.root / "go").touch()
        assert held.result().split() == ["True", "[]", "True"]
