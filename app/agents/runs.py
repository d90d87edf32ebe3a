"""Starting runs, and finding them."""

from typing import Any

from sqlalchemy import bindparam, func, insert, select

from app import db
from app.agents import access, briefs, definitions, family, titles
from app.agents.models import Grant, Run, RunStatus
from app.answers.config import model_settings
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Caller, Scope
from app.errors import NotFound, TooMany
from app.models import is_id

MAX_QUEUED = 1000

_ADD_GRANT = insert(Grant)
_QUEUED = select(func.count()).where(
    Run.tenant_id == bindparam("tenant"), Run.status == RunStatus.QUEUED
)


def start(caller: Caller, agent_id: str, text: str, workspace_id: str | None) -> db.Row:
    agent = definitions.find(caller, agent_id)
    workspace_id = workspace_id or agent.workspace_id
    brief = briefs.settle(agent, access.workspace_for(caller, workspace_id), text)
    model_settings().require()
    with family.locked(caller.tenant_id) as new:
        connection, run_id = new.connection, new.root_id
        if connection.execute(_QUEUED, {"tenant": caller.tenant_id}).scalar_one() >= MAX_QUEUED:
            raise TooMany(f"{MAX_QUEUED} runs are queued already. Wait, or cancel some.")
        audit.record(
            caller,
            Action.RUN_START,
            workspace_id,
            within=connection,
            run_id=run_id,
            agent_id=agent.id,
        )
        run = new.add(caller, agent, brief, run_id, workspace_id=workspace_id, parent_id=None)
        place = {"run_id": run_id, "tenant_id": caller.tenant_id, "workspace_id": workspace_id}
        connection.execute(_ADD_GRANT, place | access.grant_of(caller))
    return run


def find(caller: Caller, run_id: str, *more: Any) -> db.Row:
    """Its summary, and the columns in `more`."""
    query = select(*family.SUMMARY, *more).where(*access.visible(caller, Run), Run.id == run_id)
    for run in db.read(caller.tenant_id, query) if is_id(run_id) else ():
        if run.workspace_id:
            caller.require(Scope.READ)
        return run
    raise not_found()


def not_found() -> NotFound:
    return NotFound("No such run. GET /v1/runs lists yours.", "run_not_found")


def list_page(caller: Caller, **given: Any) -> dict[str, Any]:
    query = select(*family.SUMMARY)
    if Scope.READ not in caller.scopes:
        query = query.where(Run.workspace_id.is_(None))
    page = access.newest_first(caller, Run, query, **given)
    return page | {"items": titles.summaries(caller, page["items"])}
