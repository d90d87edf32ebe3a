"""Slow, silent and broken clients."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from app.web.json import MOST_VALUES
from scripts.lab.processes import wait_for
from scripts.stress import slow
from scripts.stress.caller import Caller
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def answer(client):
    client.settimeout(60)
    response = HTTPResponse(client)
    response.begin()
    return response.status, json.loads(response.read())


def head(ws, line, *headers):
    method, path = line.split()
    lines = [f"{method} {ws.url}/{path} HTTP/1.1", f"Authorization: Bearer {ws.api.key}", *headers]
    return "\r\n".join([*lines, "Host: test", "", ""]).encode()


def test_every_kind_of_stalled_client_is_dropped(lab):
    rig = slow.impatient_rig(lab, "sqlite", 1)
    findings = slow.run(rig, connections=2, seconds=60, together=True)
    rig.stack.stop()
    assert not findings.faults, str(findings)


def test_stalled_clients_hold_no_more_than_their_share(own_stack):
    # They are never dropped for their slowness here, so only the shares can keep a thread free.
    stack = own_stack(PADDOCK_THREADS="6", PADDOCK_CLIENT_SECONDS="3600")
    owner, other = (Caller(stack.url, stack.new_tenant()[1]["key"]) for _ in range(2))
    workspace = owner.new_workspace(max_read_bytes=2**24, auto_snapshot=False)
    owner.raw("PUT", f"{workspace}/artifacts/large", b"x" * 2**24)
    with ExitStack() as opened:
        opened.callback(owner.close)
        opened.callback(other.close)
        for kind, sent in slow.stalls(owner.key, workspace).items():
            # More than the worker has connections for.
            for _ in range(1100 if kind == "silent" else 8):
                opened.enter_context(slow.stalled(stack.url, sent))
            other.close()
            assert other.status("GET", "/v1/workspaces") == 200, kind


def test_a_head_may_come_in_pieces(ws):
    sent = head(ws, "GET files")
    with slow.stalled(ws.api.stack.url, b"") as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(2):
            for byte in sent:
                client.send(bytes([byte]))
            assert answer(client)[0] == 200


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        ("Content-Length: 99", b""),
        ("Content-Length: 99", b'{"paths": null}'),
        ("Transfer-Encoding: chunked", b"2\r\n{}\r\n"),
        ("Transfer-Encoding: chunked", b"2\r\n{}\r\nzz\r\n"),
    ],
)
def test_a_part_of_a_body_never_passes_for_the_whole(ws, framing, body):
    taken = ok(ws.post("snapshots", json={}), 201)["snapshot_id"]
    (ws.root / "newer").write_text("kept")
    for line in (f"POST snapshots/{taken}/restore", "PUT artifacts/newer", "PUT archive?path=in"):
        with slow.stalled(ws.api.stack.url, head(ws, line, framing) + body) as client:
            client.shutdown(socket.SHUT_WR)
            status, said = answer(client)
        assert status == 400 and "broke off" in said["error"]["message"], (line, said)
    assert {file.name: file.read_text() for file in ws.root.iterdir()} == {"newer": "kept"}


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 200 + b"\r\n", 431),
        (b"\x16\x03\x01 as TLS begins\r\n\r\n", 400),
    ],
    ids=["long", "many", "not HTTP"],
)
def test_what_is_not_http_gets_an_ordinary_error(stack, sent, status):
    with slow.stalled(stack.url, sent) as client:
        got, said = answer(client)
    assert (got, set(said["error"])) == (status, {"code", "message"})


def test_values_are_counted_but_not_the_marks_within_a_text(ws):
    text = '[{"a\\\\", \\"' * MOST_VALUES + "\\"
    ok(ws.put("files/a", json={"content": text}))
    assert (ws.root / "a").read_text() == text
    crowded = {"content": "\\", "more": [[]] * MOST_VALUES}
    assert str(MOST_VALUES) in refused(ws.put("files/a", json=crowded), 413)


def test_a_query_that_is_not_utf8_names_no_other_file(ws):
    (ws.root / "caf%E9").touch()
    assert "UTF-8" in refused(ws.get("stat?path=caf%e9"), 400)
    ok(ws.get("stat?path=caf%25E9"))


def test_each_of_a_flood_of_refusals_arrives_and_keeps_its_connection(ws):
    with ExitStack() as opened:

        def clients(count, sent):
            return [
                opened.enter_context(slow.stalled(ws.api.stack.url, sent)) for _ in range(count)
            ]

        clients(70, head(ws, "POST mkdir", "Content-Length: 99"))  # Over the tenant's share.
        wait_for(lambda: ws.get("files").status_code == 429)
        for client in clients(100, head(ws, "GET files")):
            assert answer(client)[0] == 429
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
            assert answer(client)[0] == 200
