"""One workspace: its policy and commands, and the way to its files, sessions and snapshots."""

from collections.abc import Iterator
from typing import Any, TypedDict, Unpack

import httpx

from app.client.files import Files
from app.client.results import DlpMode, MountMode, Page, Result, SessionInfo, WorkspaceInfo
from app.client.sessions import Options, Session
from app.client.snapshots import Snapshots
from app.client.transport import PATIENT, Transport, given, quoted

ADMIN_URL = "/v1/m/sessions/workspaces"


class Policy(TypedDict, total=False):
    name: str
    allow_execute: bool
    mount_mode: MountMode
    allow_subpaths: list[str]
    allowed_hosts: list[str]
    container_target: str
    dlp_mode: DlpMode
    max_read_bytes: int
    auto_snapshot: bool | None


class AttachedPolicy(Policy, total=False):
    read_only_folders: list[str]


class Workspace:
    def __init__(self, transport: Transport, workspace_id: str) -> None:
        self.id = workspace_id
        self._transport = transport
        self._url = f"/v1/workspaces/{quoted(workspace_id)}"
        self._admin_url = f"{ADMIN_URL}/{quoted(workspace_id)}"
        self.files = Files(transport, self._url)
        self.snapshots = Snapshots(transport, self._url)

    def info(self) -> WorkspaceInfo:
        return self._transport.call(WorkspaceInfo, "GET", self._url)

    def change(self, **policy: Unpack[AttachedPolicy]) -> WorkspaceInfo:
        return self._transport.call(WorkspaceInfo, "PATCH", self._admin_url, json=policy)

    def revoke(self) -> None:
        self._transport.send("DELETE", self._admin_url)

    def run(self, command: str, **options: Unpack[Options]) -> Result:
        """In a sandbox of its own. A failure is a result; `.check()` makes it an error."""
        return self._execute("shell_exec", {"command": command, **options})

    def run_python(self, code: str, **options: Unpack[Options]) -> Result:
        return self._execute("code_exec", {"code": code, **options})

    def open_session(self) -> Session:
        opened = self._transport.call(SessionInfo, "POST", f"{self._url}/sessions", json={})
        return self.session(opened.session_id)

    def session(self, session_id: str) -> Session:
        return Session(self._transport, self._url, session_id)

    def sessions(self) -> Iterator[SessionInfo]:
        return self._transport.every(Page[SessionInfo], f"{self._url}/sessions")

    def patch(self, base: str | None = None) -> bytes:
        """All that differs from the commit `base` (default: HEAD), as `git apply` takes it."""
        query = given(format="patch", base=base)
        return self._transport.send("GET", f"{self._url}/git/diff", params=query).content

    def request(self, method: str, route: str, /, **fields: Any) -> Any:
        """Any other route below the workspace: request("POST", "git/commit", message="Fix")."""
        url = f"{self._url}/{route}"
        if method.upper() in ("GET", "DELETE"):
            url, fields = str(httpx.URL(url).copy_merge_params(given(**fields))), {}
        response = self._transport.send(method, url, json=fields or None)
        return response.json() if response.content else None

    def _execute(self, tool: str, body: dict[str, object]) -> Result:
        url = f"{self._url}/tools/{tool}"
        return self._transport.call(Result, "POST", url, json=body, timeout=PATIENT)
