"""Huge, deep and crowded bodies, sent to every route that takes JSON."""

import re
import time
import uuid
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from scripts.stress.caller import Caller
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig


def _hostile(size: int) -> dict[str, bytes]:
    return {
        "open brackets": b"[" * size,
        "nested objects": b'{"a":' * (size // 6) + b"0" + b"}" * (size // 6),
        "nested just too deep": b'{"a":' + b"[" * 65 + b"]" * 65 + b"}",
        "empty lists": b'{"a":[' + b"[]," * (size // 3) + b"[]]}",
        "unknown fields": b"{" + b"".join(b'"%x":0,' % n for n in range(size // 10)) + b'"":0}',
        "a long number": b'{"a":' + b"9" * size + b"}",
    }


def run(rig: Rig, size: int = 8_000_000) -> Findings:
    findings, api = Findings(), rig.caller()
    routes = _json_routes(api)
    findings.figures["routes"] = len(routes)
    for kind, body in _hostile(size).items():
        slowest = 0.0
        for method, path in routes:
            began = time.monotonic()
            status = api.status(method, path, body)
            slowest = max(slowest, time.monotonic() - began)
            findings.expect(status in (400, 413), f"{kind} to {method} {path}: {status}")
        findings.figures[f"seconds to refuse {kind}, at worst"] = round(slowest, 3)
    for method, path in routes:
        status = _announce_a_terabyte(api, method, path)
        findings.expect(status == 413, f"a terabyte to {method} {path}: {status}")
    rig.check_log(findings)
    return findings


def _json_routes(api: Caller) -> list[tuple[str, str]]:
    workspace = api.new_workspace().rpartition("/")[2]
    return [
        (method.upper(), re.sub("{.*?}", str(uuid.uuid4()), path))
        for template, item in api.call("GET", "/openapi.json")["paths"].items()
        for path in [template.replace("{workspace_id}", workspace).replace("{number}", "1")]
        for method, operation in item.items()
        if "requestBody" in operation and "application/json" in operation["requestBody"]["content"]
    ]


def _announce_a_terabyte(api: Caller, method: str, path: str) -> int:
    """The answer must come without the body."""
    with closing(HTTPConnection(urlsplit(api.url).netloc, timeout=30)) as connection:
        headers = {"Authorization": f"Bearer {api.key}", "Content-Length": str(10**12)}
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
