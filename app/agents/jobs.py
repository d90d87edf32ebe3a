"""Background jobs outlast the step that started them, but not a cancellation."""

from contextlib import suppress

from sqlalchemy import select

from app import db
from app.agents.models import Run, Step, StepStatus
from app.auth.caller import operator
from app.errors import ApiError
from app.sessions import tools
from app.tools.tool import Call
from app.workspaces import registry

START = "job_start"


def stop_all(run: db.Row) -> None:
    """Those of the run, and of every run below it."""
    query = select(Step.data).where(Step.tenant_id == run.tenant_id, Step.run_id.in_(_subtree(run)))
    query = query.where(Step.type == "tool", Step.status == StepStatus.COMPLETED)
    for step in db.read(run.tenant_id, query):
        if step.data["name"] == START:
            with suppress(ApiError):  # It has gone already, with its session.
                # As the service: the grant may have lost the right since the job began.
                workspace = registry.lookup(operator(run.tenant_id), run.workspace_id)
                tools.stop(Call(workspace), step.data["result"]["job_id"])


def _subtree(run: db.Row) -> set[str]:
    query = select(Run.id, Run.parent_id).filter_by(tenant_id=run.tenant_id, root_id=run.root_id)
    family, found = db.read(run.tenant_id, query), {run.id}
    while below := {member.id for member in family if member.parent_id in found} - found:
        found |= below
    return found
