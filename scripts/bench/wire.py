"""The standard library's HTTP client on one kept-alive connection, for Paddock and peers alike."""

import json
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from scripts.lab.stack import Stack


class Wire:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc)
        self.headers = {"Content-Type": "application/json"} | headers

    @classmethod
    def to(cls, stack: Stack, key: str = "") -> "Wire":
        return cls(stack.url, {"Authorization": f"Bearer {key or stack.env['PADDOCK_API_KEY']}"})

    def raw(self, method: str, path: str, body: Any = None) -> bytes:
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        data = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {data[:500]!r}")
        return data

    def call(self, method: str, path: str, /, **body: Any) -> Any:
        return json.loads(
            self.raw(method, path, json.dumps(body).encode() if body else None) or "{}"
        )

    def new_workspace(self, **fields: Any) -> str:
        """The path of a new executable workspace."""
        made = self.call("POST", "/v1/workspaces", label="bench", allow_execute=True, **fields)
        return f"/v1/workspaces/{made['workspace_id']}"

    def shell(self, workspace: str, command: str, **options: Any) -> Any:
        result = self.call("POST", f"{workspace}/tools/shell_exec", command=command, **options)
        if result["exit_code"] != 0:
            raise RuntimeError(f"{command}: {result}")
        return result

    def mcp(self, workspace: str, tool: str, **arguments: Any) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "params": {"name": tool, "arguments": arguments}}
        result = self.call("POST", f"{workspace}/mcp", method="tools/call", **message)["result"]
        if result["isError"]:
            raise RuntimeError(f"{tool}: {result}")
        return result["structuredContent"]
