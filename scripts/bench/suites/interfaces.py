"""One command through each way in, with no output and with a megabyte of it."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial

from app.client import Client
from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_COMMANDS = {"`true`": ("true", 300), "1 MB of output": ("seq 150000", 30)}


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    wire, workspace_id = Wire.to(stack), stack.env["PADDOCK_WORKSPACE_ID"]
    url = f"/v1/workspaces/{workspace_id}"
    client = lab.enter_context(Client(stack.url, stack.env["PADDOCK_API_KEY"]))
    workspace = client.workspace(workspace_id)
    for label, (command, runs) in _COMMANDS.items():
        arguments = {"command": command, "max_output_bytes": 10**6}
        rivals: dict[str, Callable[[], object]] = {
            "REST": partial(wire.shell, url, command),
            f"{label}, MCP": partial(wire.mcp, url, "shell_exec", **arguments),
            f"{label}, the Python client": partial(workspace.run, command),
        }
        rest, *others = race(rivals, runs, warm_up=3)
        for timing in others:
            report.within(timing, rest, 2)
        starts: dict[str, Callable[[], object]] = {
            f"{label}, `paddock exec`": partial(stack.cli, "exec", command, check=True),
            "Python importing httpx": partial(
                subprocess.run, [sys.executable, "-c", "import httpx"]
            ),
        }
        terminal, floor = race(starts, 10)
        report.within(terminal, floor, 2)
