"""Clients that go silent, or trickle, at each point of a request."""

import socket
import time
import uuid
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import psutil

from scripts.lab.lab import Database, Lab
from scripts.stress.caller import Caller
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig

_LARGE = 2**24  # more than a connection's buffers hold


def impatient_rig(lab: Lab, database: Database, seconds: int, **given: str) -> Rig:
    patience = {
        "PADDOCK_CLIENT_SECONDS": str(seconds),
        "GUNICORN_CMD_ARGS": f"--keep-alive={seconds}",
    }
    return Rig(lab, database, False, None, **patience, **given)


def stalls(key: str, workspace: str) -> dict[str, bytes]:
    """What each kind of client sends before it stalls. None of them ever reads."""
    keyed, body = f"Authorization: Bearer {key}\r\n", "Content-Length: 900000\r\n"

    def head(line: str, headers: str = "") -> bytes:
        return f"{line} HTTP/1.1\r\nHost: stress\r\n{headers}\r\n".encode()

    return {
        "silent": b"",
        "mid-head": b"GET /healthz HTTP/1.1\r\nX: ",
        "mid-head, after a request": head("GET /healthz") + b"GET /healthz HTTP/1.1\r\nX: ",
        "never closing": head("GET /healthz", "Connection: close\r\n"),
        "mid-body, no key": head("POST /v1/workspaces", body) + b"{",
        "mid-download, no key": head("GET /docs/swagger-ui-bundle.js") * 8,
        "mid-sign-in": head("POST /v1/auth/session", keyed + body) + b"{",
        "mid-body": head(f"PUT {workspace}/files/large", keyed + body) + b'{"content":""}',
        "mid-upload": head(f"PUT {workspace}/artifacts/large", keyed + body) + b"part",
        # Imports into one folder take turns, and each has its own allowance once its turn comes.
        "mid-import": head(f"PUT {workspace}/archive?path={uuid.uuid4()}", keyed + body) + b"part",
        "mid-download": head(f"GET {workspace}/artifacts/large", keyed),
        "mid-answer": head(f"GET {workspace}/files/large?length=900000", keyed) * 8,
    }


def run(rig: Rig, connections: int, seconds: float, together: bool = False) -> Findings:
    """`connections` of each kind. `seconds` is how long they may last before that is a fault."""
    findings, owner, other = Findings(), rig.caller(), rig.caller()
    workspace = owner.new_workspace(max_read_bytes=_LARGE, auto_snapshot=False)
    owner.raw("PUT", f"{workspace}/artifacts/large", b"x" * _LARGE)
    others = other.new_workspace()
    kinds = stalls(owner.key, workspace)
    for group in [list(kinds)] if together else [[kind] for kind in kinds]:
        with ExitStack() as opened:
            clients = {
                opened.enter_context(
                    stalled(rig.stack.url, stalls(owner.key, workspace)[kind])
                ): kind
                for kind in group
                for _ in range(connections)
            }
            began = time.monotonic()
            with closing(Caller(other.url, other.key)) as newcomer:
                status = newcomer.status("POST", f"{others}/tools/shell_exec", b'{"command":":"}')
            findings.expect(status == 200, f"beside {group}, another tenant got {status}")
            served = time.monotonic() - began
            for kind in _outlasting(rig, clients, seconds):
                findings.fault(f"{kind}: still connected after {seconds} s")
            figure = f"another tenant served in {served:.2f} s"
            findings.figures[", ".join(group)] = (
                f"{figure}, all gone in {time.monotonic() - began:.0f} s"
            )
    size = owner.call("GET", f"{workspace}/stat?path=large")["size"]
    findings.expect(size == _LARGE, "a part of a body replaced the file")
    rig.check_log(findings)
    return findings


def stalled(url: str, sent: bytes) -> socket.socket:
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", urlsplit(url).port))
    client.sendall(sent)
    return client


def _outlasting(rig: Rig, clients: dict[socket.socket, str], seconds: float) -> set[str]:
    """Every other client trickles meanwhile, unless it is to be silent."""
    ports = {client.getsockname()[1]: kind for client, kind in clients.items()}
    trickling = [c for c, kind in list(clients.items())[::2] if kind != "silent"]
    deadline = time.monotonic() + seconds
    while (held := ports.keys() & _held_ports(rig)) and time.monotonic() < deadline:
        for client in trickling:
            with suppress(OSError):
                client.send(b" ", socket.MSG_DONTWAIT)
        time.sleep(0.25)
    return {ports[port] for port in held}


def _held_ports(rig: Rig) -> set[int]:
    """Of the clients for which gunicorn has a descriptor. A client that never reads cannot tell."""
    (worker,) = psutil.Process(rig.stack.child("gunicorn")).children()
    return {held.raddr.port for held in worker.net_connections("tcp4") if held.raddr}
