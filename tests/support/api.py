"""A tenant's view of a running installation."""

import json
import time
from functools import cached_property, partialmethod
from pathlib import Path

import httpx

from app.tenants import roots

ADMIN = "/v1/m/sessions/workspaces"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """Checks the error's shape, and returns its message."""
    error = ok(response, status)["error"]
    assert error["code"] == (code or error["code"]), error
    return error["message"]


class Api(httpx.Client):
    def __init__(self, lab, stack, tenant_id, issued):
        self.lab, self.stack, self.tenant_id = lab, stack, tenant_id
        self.key, self.key_id = issued["key"], issued["key_id"]
        headers = {"Authorization": f"Bearer {self.key}"}
        super().__init__(
            base_url=stack.url, headers=headers, timeout=150, trust_env=False, verify=False
        )
        lab.callback(self.close)

    @classmethod
    def new_tenant(cls, lab, stack):
        return cls(lab, stack, *stack.new_tenant())

    @cached_property
    def host_folder(self):
        """A folder under which this tenant may attach."""
        folder = self.lab.new_path("host")
        folder.mkdir()
        self.stack.activate()
        roots.allow(self.tenant_id, str(folder))
        return folder

    def with_key(self, *scopes, **fields):
        issued = ok(self.post("/v1/keys", json={"label": "test", "scopes": scopes, **fields}), 201)
        return Api(self.lab, self.stack, self.tenant_id, issued)

    def workspace(self, **fields):
        body = {"label": "test", "allow_execute": True, **fields}
        made = ok(self.post("/v1/workspaces", json=body), 201)
        return Workspace(self, made["workspace_id"], self.stack.storage / made["workspace_id"])

    def attach(self, folder=None, **fields):
        if folder is None:
            folder = self.host_folder / self.lab.new_path("project").name
            folder.mkdir()
        made = ok(self.post(ADMIN, json={"root_path": str(folder), **fields}))
        return Workspace(self, made["workspace_id"], Path(made["root_path"]))

    def audit(self, **filters):
        return ok(self.get("/v1/audit", params=filters))["items"]


class Workspace:
    """`root` is its folder on the host. Paths in requests are relative to its URL."""

    def __init__(self, api, workspace_id, root):
        self.api, self.id, self.root = api, workspace_id, root
        self.url = f"/v1/workspaces/{workspace_id}"

    def through(self, api):
        return Workspace(api, self.id, self.root)

    def request(self, method, path, **options):
        return self.api.request(method, f"{self.url}/{path}", **options)

    get = partialmethod(request, "GET")
    put = partialmethod(request, "PUT")
    post = partialmethod(request, "POST")
    delete = partialmethod(request, "DELETE")

    def tool(self, name, /, **arguments):
        return self.post(f"tools/{name}", json=arguments)

    def sh(self, command, **options):
        return ok(self.tool("shell_exec", command=command, **options))

    def out(self, command, **options):
        """The output of a command that must succeed."""
        result = self.sh(command, **options)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    def change(self, **fields):
        return ok(self.api.patch(f"{ADMIN}/{self.id}", json=fields))

    def revoke(self):
        ok(self.api.delete(f"{ADMIN}/{self.id}"), 204)


class Session:
    def __init__(self, ws):
        self.ws, self.root = ws, ws.root
        self.id = ok(ws.post("sessions"), 201)["session_id"]
        self.path = f"sessions/{self.id}"

    def state(self):
        return ok(self.ws.get(self.path))

    def request(self, command, **options):
        return self.ws.post(f"{self.path}/commands", json={"command": command, **options})

    def sh(self, command, **options):
        return ok(self.request(command, **options))

    out = Workspace.out

    def start(self, command, **options):
        started = self.sh(command, wait=False, **options)
        return Started(self.ws, f"{self.path}/commands/{started['command_id']}")


class Started:
    """A command that nobody waits for."""

    def __init__(self, ws, path):
        self.ws, self.path = ws, path

    def state(self):
        return ok(self.ws.get(self.path))

    def send(self, what, **body):
        ok(self.ws.post(f"{self.path}/{what}", json=body), 204)

    def events(self, after=None):
        """(id, name, data) for each server-sent event."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        url = f"{self.ws.url}/{self.path}/output"
        with self.ws.api.stream("GET", url, headers=headers) as response:
            assert response.status_code == 200
            event = {}
            for line in response.iter_lines():
                name, _, value = line.partition(": ")
                event[name] = value
                if name == "data":
                    yield event.pop("id", None), event["event"], json.loads(value)

    def text(self, until=None):
        """All its standard output, or as much as holds `until`."""
        seen, deadline = "", time.monotonic() + 60
        for _, name, data in self.events():
            seen += data["text"] if name == "stdout" else ""
            if until and until in seen:
                return seen
            assert time.monotonic() < deadline, seen
        assert until is None, seen
        return seen
