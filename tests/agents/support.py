"""Agents and runs, as their users drive them."""

import json
import threading

from scripts.lab.processes import wait_for
from tests.support.api import ok

STOPPED = ("completed", "failed", "cancelled", "awaiting_approval")
AI, READ, WRITE, EXECUTE = "ai:answer", "workspace:read", "workspace:write", "workspace:execute"


def new_agent(api, ws=None, **config):
    body = {"name": "test", "config": {"workspace_id": ws and ws.id, **config}}
    return ok(api.post("/v1/agents", json=body), 201)["agent_id"]


def start(api, agent_id, script, **fields):
    started = api.post(f"/v1/agents/{agent_id}/runs", json={"input": script.prompt, **fields})
    return Run(api, ok(started, 202)["run_id"])


def run_of(ws, script, **config):
    return start(ws.api, new_agent(ws.api, ws, **config), script)


def put(ws, path, content):
    file = ws.root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def sse_events(response):
    """(id, name, data) of each event."""
    fields = {}
    for line in response.iter_lines():
        if name := line.partition(": ")[0]:
            fields[name] = line.partition(": ")[2]
        elif fields:
            yield fields.get("id"), fields["event"], json.loads(fields["data"])
            fields = {}


def results(request):
    """What the model was told of its calls."""
    return [json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool"]


def offered(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


class Held:
    """A turn that the model gives only once it is let go."""

    def __init__(self, turn):
        self.turn, self.asked, self.release = turn, threading.Event(), threading.Event()

    def __call__(self, _request):
        self.asked.set()
        assert self.release.wait(120)
        return self.turn

    def reached(self):
        assert self.asked.wait(60)


class Run:
    def __init__(self, api, run_id):
        self.api, self.id, self.url = api, run_id, f"/v1/runs/{run_id}"

    def through(self, api):
        return Run(api, self.id)

    def get(self, **params):
        return ok(self.api.get(self.url, params=params))

    def post(self, action, **body):
        return self.api.post(f"{self.url}/{action}", json=body or None)

    def until(self, status="completed"):
        run = wait_for(lambda: (run := self.get())["status"] in STOPPED and run)
        assert run["status"] == status, run
        return run

    def approve(self):
        ok(self.post("approve", step_id=self.until("awaiting_approval")["pending"]["step_id"]))

    def tool_steps(self):
        return [step for step in self.get()["steps"] if step["type"] == "tool"]

    def outcomes(self):
        """Each tool step's error code, or else its status."""
        return [step.get("error", {}).get("code", step["status"]) for step in self.tool_steps()]
