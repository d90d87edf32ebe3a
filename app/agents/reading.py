"""A run as its readers see it."""

from typing import Any

from sqlalchemy import select, update

from app import db
from app.agents import access, runs, steering, titles
from app.agents.masking import masked
from app.agents.models import Grant, Run, RunStatus, Step, StepStatus
from app.auth.caller import Caller
from app.errors import NotFound
from app.fields import number_cursor, paged
from app.workspaces.workspace import Workspace


def show(
    caller: Caller, run_id: str, limit: int, cursor: str | None, discarded: bool
) -> dict[str, Any]:
    run = runs.find(caller, run_id, Run.brief, Run.output)
    summary = titles.summary(caller, run)
    try:
        workspace = access.workspace_for(caller, run.workspace_id)
    except NotFound:  # Why it stopped is still worth knowing.
        nothing = dict.fromkeys(("input", "output", "pending", "next_cursor"))
        return summary | nothing | {"steps": [], "content_withheld": True}
    page = paged(steps_after(run, number_cursor(cursor), limit + 1, discarded), limit, "number")
    return summary | {
        "input": masked(workspace, run.brief["input"]),
        "output": masked(workspace, run.output),
        "pending": pending_call(run),
        "steps": [shown(workspace, step) for step in page["items"]],
        "next_cursor": page["next_cursor"],
        "content_withheld": False,
    }


def checkpoints(caller: Caller, run_id: str, limit: int, cursor: str | None) -> dict[str, Any]:
    run = runs.find(caller, run_id)
    access.workspace_for(caller, run.workspace_id)
    grant = select(Grant.run_id).filter_by(tenant_id=run.tenant_id, run_id=run.root_id)
    if not db.read(run.tenant_id, grant):
        raise access.no_grant()
    query = select(Step.number, Step.created_at).where(*steering.checkpoints_of(run))
    query = query.where(Step.number > number_cursor(cursor)).order_by(Step.number)
    found = [] if cursor else [Step(number=0, created_at=run.created_at)]
    found += db.read(run.tenant_id, query.limit(limit + 1))
    return paged(found, limit, "number")


def steps_after(run: db.Row, number: int, limit: int, discarded: bool = False) -> list[db.Row]:
    query = select(Step).filter_by(tenant_id=run.tenant_id, run_id=run.id)
    if not discarded:
        query = query.where(~Step.discarded)
    query = query.where(Step.number > number).order_by(Step.number).limit(limit)
    return list(db.read(run.tenant_id, query))


def shown(workspace: Workspace | None, step: db.Row) -> dict[str, Any]:
    return {
        "step_id": step.id,
        "number": step.number,
        "type": step.type,
        "status": step.status,
        "created_at": step.created_at.isoformat(),
        "discarded": step.discarded,
        # A mask could hide a part of what is being approved.
        **(step.data if step.status == StepStatus.AWAITING else masked(workspace, step.data)),
    }


def pending_call(run: db.Row) -> dict[str, Any] | None:
    """The call that the run waits for, which from now on counts as shown."""
    if run.status != RunStatus.AWAITING:
        return None
    waiting = select(Step).join(Run).where(Run.tenant_id == run.tenant_id)
    waiting = waiting.where(Run.root_id == run.root_id, Step.status == StepStatus.AWAITING)
    for step in db.read(run.tenant_id, waiting):
        if not step.shown:
            this = update(Step).filter_by(tenant_id=run.tenant_id, id=step.id)
            db.write(run.tenant_id, this.values(shown=True))
        call = {"name": step.data["name"], "arguments": step.data["arguments"]}
        return {"step_id": step.id, "run_id": step.run_id, **call}
    return None
