"""A client that retries nothing, so that every failure shows."""

import json
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from sandboxd.backends.cell import readable

NO_ANSWER = 0


class Failed(Exception):
    def __init__(self, status: int, request: str, detail: object) -> None:
        super().__init__(f"{request}: {status or 'no answer'} {str(detail)[:300]}")
        self.status = status


class Caller:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=150)

    def raw(self, method: str, path: str, body: Any = None, key: str = "") -> bytes:
        connection = self.connection
        if connection.sock and readable(connection.sock.fileno(), 0):  # closed while idle
            connection.close()
        try:
            connection.request(method, path, body, {"Authorization": f"Bearer {key or self.key}"})
            response = connection.getresponse()
            data = response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            raise Failed(NO_ANSWER, f"{method} {path}", repr(error)) from error
        if response.status >= 300:
            raise Failed(response.status, f"{method} {path}", data)
        return data

    def call(self, method: str, path: str, /, **body: Any) -> Any:
        sent = json.dumps(body).encode() if body else None
        return json.loads(self.raw(method, path, sent) or "{}")

    def status(self, method: str, path: str, body: Any = None, key: str = "") -> int:
        """200 stands for any success."""
        try:
            self.raw(method, path, body, key)
        except Failed as failure:
            return failure.status
        return 200

    def new_workspace(self, **fields: Any) -> str:
        made = self.call("POST", "/v1/workspaces", label="stress", allow_execute=True, **fields)
        return f"/v1/workspaces/{made['workspace_id']}"

    def close(self) -> None:
        self.connection.close()
