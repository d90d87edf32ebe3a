"""The connection to one installation, as one tenant."""

import os
from collections.abc import Iterator
from typing import Literal, Self, Unpack

import httpx

from app.client.errors import PaddockError
from app.client.results import Page, WorkspaceInfo
from app.client.transport import Transport
from app.client.workspace import ADMIN_URL, AttachedPolicy, Policy, Workspace


class Client:
    """Threads may share one. What is not given is read from the environment."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        tenant_id: str | None = None,
        timeout: float = 300,
    ) -> None:
        url, api_key = _setting(url, "PADDOCK_URL"), _setting(api_key, "PADDOCK_API_KEY")
        headers = {"Authorization": f"Bearer {api_key}"}
        if tenant_id := tenant_id or os.environ.get("PADDOCK_TENANT_ID"):
            headers["X-Olivares-Tenant"] = _setting(tenant_id, "PADDOCK_TENANT_ID")
        http = httpx.Client(
            base_url=_checked(url),
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=10),
            limits=httpx.Limits(max_connections=None),  # Each open stream holds one.
        )
        self._transport = Transport(http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def workspace(self, workspace_id: str | None = None) -> Workspace:
        """A handle. Nothing is asked of the server until it is used."""
        return Workspace(self._transport, _setting(workspace_id, "PADDOCK_WORKSPACE_ID"))

    def workspaces(self) -> Iterator[WorkspaceInfo]:
        return self._transport.every(Page[WorkspaceInfo], "/v1/workspaces")

    def create_workspace(self, label: str, **policy: Unpack[Policy]) -> Workspace:
        return self._register("/v1/workspaces", {"label": label, **policy})

    def attach(
        self,
        root_path: str | os.PathLike[str],
        isolation: Literal["native", "container"] | None = None,
        **policy: Unpack[AttachedPolicy],
    ) -> Workspace:
        """`root_path` is a folder of the server's host."""
        body = {"root_path": os.fspath(root_path), "isolation": isolation, **policy}
        return self._register(ADMIN_URL, body)

    def _register(self, url: str, body: dict[str, object]) -> Workspace:
        made = self._transport.call(WorkspaceInfo, "POST", url, json=body)
        return self.workspace(made.workspace_id)


def _setting(value: str | None, variable: str) -> str:
    # An empty argument is a mistake, and must not come to mean the default workspace.
    value = (os.environ.get(variable, "") if value is None else value).strip()
    if not value or not value.isprintable() or (variable != "PADDOCK_URL" and not value.isascii()):
        message = f"Set {variable}, or pass its value: one line, as `paddock up` writes it."
        raise PaddockError(message, "not_configured")
    return value


def _checked(url: str) -> httpx.URL:
    try:
        if (parsed := httpx.URL(url)).scheme in ("http", "https"):
            return parsed
    except httpx.InvalidURL:
        pass
    raise PaddockError("PADDOCK_URL must be like http://127.0.0.1:8700.", "not_configured")
