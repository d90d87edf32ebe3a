"""Agent runs beside a bare DBOS workflow on the same database, with a model that answers at once.

The bare workflow makes the same calls of the model, checks no one, and has a tool that does
nothing. This module is also its worker.
"""

import itertools
import sys
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from dbos import DBOS, DBOSClient

from app.agents import queue
from app.answers import model
from app.config import settings
from scripts.bench.timing import Report, Timing, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Database, Lab
from scripts.lab.model import ScriptedModel, calls
from scripts.lab.processes import running, wait_for
from scripts.lab.stack import clean_environment

_BARE = "bare"
_BARE_POLL_SECONDS = 0.01
_ROUNDS = 210

Start = Callable[[str], Callable[[], Any]]  # begins a run, and returns what waits for its end


def run(lab: Lab, report: Report) -> None:
    scripted = lab.enter_context(ScriptedModel())
    for database in ("sqlite", "postgresql"):
        _compare(lab, report, scripted, database)


def _compare(lab: Lab, report: Report, scripted: ScriptedModel, database: Database) -> None:
    stack = lab.stack(database, **scripted.settings)
    wire = Wire.to(stack)
    workspace = wire.new_workspace(auto_snapshot=False)
    wire.call("PUT", f"{workspace}/files/a", content="text")
    config = {"workspace_id": workspace.rpartition("/")[2], "max_steps": _ROUNDS + 1}
    agent = wire.call("POST", "/v1/agents", name="bench", config=config)["agent_id"]
    started = []

    def ours(prompt: str) -> Callable[[], Any]:
        started.append(wire.call("POST", f"/v1/agents/{agent}/runs", input=prompt)["run_id"])
        return lambda: wire.raw("GET", f"/v1/runs/{started[-1]}/events")

    client = DBOSClient(system_database_url=_url(), application_name=_BARE)

    def bare(prompt: str) -> Callable[[], Any]:
        handle: Any = client.enqueue({"workflow_name": _BARE, "queue_name": _BARE}, prompt)
        return lambda: wait_for(lambda: handle.get_status().status == "SUCCESS")

    with running([sys.executable, "-m", __name__], stack.log, env=clean_environment() | stack.env):
        rivals: dict[str, Callable[[], object]] = {
            f"Start a run, until the model is asked ({database})": lambda: _start(scripted, ours),
            "bare DBOS": lambda: _start(scripted, bare),
        }
        starts = race(rivals, 40, warm_up=3)
        report.within(starts[0], starts[1], at_most=2)
        rounds = [Timing(f"A model's step and a tool's ({database})", []), Timing("bare DBOS", [])]
        for _, (timing, start) in itertools.product(
            range(3), zip(rounds, (ours, bare), strict=True)
        ):
            asked = _times_asked(scripted, start, _ROUNDS)[1:]
            timing.milliseconds.extend((b - a) * 1000 for a, b in itertools.pairwise(asked))
        report.within(rounds[0], rounds[1], at_most=2)
    client.destroy()
    late, early = Timing(f"Step 200, outside the model ({database})", []), Timing("step 10", [])
    for run_id in started[-3:]:
        gaps = _tool_step_milliseconds(wire, run_id)
        late.milliseconds.extend(gaps[190:210])
        early.milliseconds.extend(gaps[:20])
    report.within(late, early, at_most=2)


def _start(scripted: ScriptedModel, start: Start) -> float:
    began, asked = _times_asked(scripted, start, 0)
    return asked - began


def _times_asked(scripted: ScriptedModel, start: Start, rounds: int) -> list[float]:
    """When the run was started, and then when each of its requests reached the model."""
    times, last = [], threading.Event()

    def turn(_request: Any) -> Any:
        times.append(time.perf_counter())
        if len(times) <= rounds + 1:
            return calls("file_read", path="a")
        last.set()
        return "Done."

    script = scripted.script(turn)
    times.append(time.perf_counter())
    wait = start(script.prompt)
    if not last.wait(120):
        raise TimeoutError("the run did not end")
    wait()
    script.requests.clear()
    return times


def _tool_step_milliseconds(wire: Wire, run_id: str) -> list[float]:
    """From each of the model's replies to its tool's result."""
    steps, cursor = list[Any](), "0"
    while cursor:
        page = wire.call("GET", f"/v1/runs/{run_id}?cursor={cursor}")
        steps, cursor = steps + page["steps"], page["next_cursor"]
    if any(step["status"] != "completed" for step in steps):
        raise RuntimeError(f"a step of {run_id} failed")
    at = [datetime.fromisoformat(step["created_at"]).timestamp() * 1000 for step in steps]
    return [tool - said for said, tool in zip(at[::2], at[1::2], strict=False)]


def _url() -> str:
    return queue.dbos_url(settings().database_url)


def _serve_bare_workflow() -> None:
    ask = DBOS.step(name="ask")(lambda messages: bool(model.complete(messages).calls))
    tool = DBOS.step(name="tool")(lambda: '{"content":"text"}')

    @DBOS.workflow(name=_BARE)
    def loop(prompt: str) -> None:
        messages: list[model.Message] = [{"role": "user", "content": prompt}]
        while ask(messages):
            (call,) = made = calls("file_read", path="a")
            messages.append({"role": "assistant", "content": "", "tool_calls": made})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": tool()})

    DBOS(config={"name": _BARE, "system_database_url": _url(), "run_migrations": False})
    DBOS.launch()
    DBOS.register_queue(_BARE, polling_interval_sec=_BARE_POLL_SECONDS)
    threading.Event().wait()


if __name__ == "__main__":
    _serve_bare_workflow()
