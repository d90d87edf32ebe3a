"""Following a run as it goes."""

import time
from collections.abc import Iterator

from app.agents import access, reading, runs
from app.agents.masking import masked
from app.agents.models import ACTIVE, OPEN, Run
from app.auth import keys
from app.auth.caller import Caller
from app.fields import MAX_PAGE
from app.web import sse

_QUICKEST_POLL, _SLOWEST_POLL = 0.01, 0.5
_POLLS_IN_SILENCE = 20


def follow(caller: Caller, run_id: str, after: int) -> Iterator[bytes]:
    """A step is sent at each change. Only its last event has an id: its number."""
    quiet = 0
    open_step = state = None
    while True:
        # The run first: once it has ended, the steps that are read next are all of them.
        run = runs.find(caller, run_id, Run.output)
        workspace = access.workspace_for(caller, run.workspace_id)
        steps, news = reading.steps_after(run, after, MAX_PAGE), []
        for step in steps:
            if step.status not in OPEN:
                after = step.number
                news.append(sse.event("step", reading.shown(workspace, step), after))
            elif open_step != (open_step := (step.id, step.status)):
                news.append(sse.event("step", reading.shown(workspace, step)))
        caught_up = len(steps) < MAX_PAGE
        if caught_up and state != (state := (run.status, run.leg)):
            status = {"status": run.status, "pending": reading.pending_call(run)}
            status |= {"output": masked(workspace, run.output), "error": run.error}
            news.append(sse.event("status", status))
        quiet = 0 if news else quiet + 1
        if quiet % _POLLS_IN_SILENCE == 0:
            yield b"".join(news) or sse.STILL_HERE
        if caught_up:
            if run.status not in ACTIVE:
                return
            time.sleep(min(_QUICKEST_POLL * (1 + quiet) ** 2, _SLOWEST_POLL))
        caller = keys.afresh(caller)
