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
    """Those of the run and, for a root, of all that it delegated."""
    whose = Run.id == run.id if run.parent_id else Run.root_id == run.id
    query = select(Step.data).join(Run).where(Run.tenant_id == run.tenant_id, whose)
    query = query.where(Step.type == "tool", Step.status == StepStatus.COMPLETED)
    for step in db.read(run.tenant_id, query):
        if step.data["name"] == START:
            with suppress(ApiError):  # It has gone already, with its session.
                # As the service: the grant may have lost the right since the job began.
                workspace = registry.lookup(operator(run.tenant_id), run.workspace_id)
                tools.stop(Call(workspace), step.data["result"]["job_id"])
