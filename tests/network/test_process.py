"""The proxy as a process: its privileges, its restarts, and a company's proxy behind it."""

import os
import signal
from base64 import b64encode
from pathlib import Path

import pytest

from scripts.lab.processes import wait_for
from tests.network.origin import Origin
from tests.support.api import Api, refused

pytestmark = pytest.mark.one_database


def test_it_has_no_privilege(stack):
    status = Path(f"/proc/{stack.child('proxy')}/status").read_text()
    for line in ("CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status


def test_a_second_one_is_refused(stack, online, origin):
    assert "Another proxy" in stack.cli("proxy", timeout=60).stderr
    assert online.out(f"curl -s {origin.url}") == "hello"


def test_a_warm_cell_outlives_the_proxy(stack, online, origin):
    fetch = f"curl -s {origin.url}; readlink /proc/self/ns/net"
    before = online.out(fetch)
    os.kill(stack.child("proxy"), signal.SIGKILL)
    assert online.out(fetch) == before and before.startswith("hello")


def test_the_proxy_outlives_sandboxd_and_lets_go_of_ended_cells(stack, online, origin):
    fetch = f"curl -s {origin.url}"
    assert online.out(fetch) == "hello"
    proxy, daemon = stack.child("proxy"), stack.child("sandboxd")

    def threads():
        return len(os.listdir(f"/proc/{proxy}/task"))

    os.kill(daemon, signal.SIGKILL)
    wait_for(lambda: threads() == 1)
    wait_for(lambda: online.tool("shell_exec", command=fetch).json().get("stdout") == "hello")
    assert threads() > 1 and stack.child("proxy") == proxy
    assert online.sh("sleep 9", timeout=1)["status"] == "timeout"  # That ends its cell.
    wait_for(lambda: threads() == 1)


def test_without_the_proxy_the_error_says_so(stack, api, origin):
    warm, new = (api.workspace(allowed_hosts=[origin.host]) for _ in range(2))
    assert warm.out(f"curl -s {origin.url}") == "hello"
    proxy = stack.child("proxy")
    stack.process.send_signal(signal.SIGSTOP)  # so that it starts no other
    try:
        os.kill(proxy, signal.SIGKILL)
        assert "proxy is not running" in warm.sh(f"curl -s {origin.url}", timeout=60)["stdout"]
        assert "paddock proxy" in refused(new.tool("shell_exec", command="true"), 503)
        api.workspace().out("true")
    finally:
        stack.process.send_signal(signal.SIGCONT)
    assert len(origin.seen) == 1
    wait_for(lambda: warm.sh(f"curl -s {origin.url}")["stdout"] == "hello")


def test_it_chains_to_an_upstream_proxy(lab, own_stack, origin):
    with Origin() as company, Origin() as inside:
        stack = own_stack(
            PADDOCK_ALLOWED_HOSTS="127.0.0.1",
            PADDOCK_UPSTREAM_PROXY=f"http://me:p%40ss@{company.host}",
            PADDOCK_UPSTREAM_BYPASS=inside.host,
        )
        ws = Api.new_tenant(lab, stack).workspace(allowed_hosts=[origin.host, inside.host])
        fetches = f"curl -s {origin.url}/a; curl -sp {origin.url}/b; curl -s {inside.url}/c"
        assert ws.out(fetches) == "hello" * 3
        assert "is not allowed" in ws.out(f"curl -s {company.url}")
        lines = [f"GET {origin.url}/a", f"CONNECT {origin.host}", "GET /b"]
        assert [seen.line for seen in company.seen] == lines
        basic = "Basic " + b64encode(b"me:p@ss").decode()
        sent = [seen.headers["Proxy-Authorization"] for seen in company.seen + inside.seen]
        assert sent == [basic, basic, None, None] and origin.seen == []
        company.status = 407
        assert "upstream proxy answered 407" in ws.out(f"curl -s {origin.url}")
        assert "upstream proxy answered 407" in ws.sh(f"curl -vp {origin.url}")["stderr"]
    ws.api.close()
    assert b"p%40ss" not in Path(f"/proc/{stack.child('gunicorn')}/environ").read_bytes()
