"""Agents: a name and a configuration, neither of which ever changes."""

from typing import Any

from sqlalchemy import delete, insert, select

from app import db
from app.agents import access
from app.agents.models import Agent
from app.answers import modes
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Caller
from app.errors import NotFound
from app.models import is_id, new_id, now


def create(caller: Caller, name: str, config: dict[str, Any]) -> db.Row:
    workspace = access.workspace_for(caller, config["workspace_id"])
    if workspace and config["mode"]:  # Otherwise each run's workspace has its own modes.
        modes.find(workspace, config["mode"])
    for delegate in config["delegates"]:
        find(caller, delegate)
    agent_id, workspace_id = new_id(), config["workspace_id"]
    row = {"id": agent_id, "name": name, "config": config, "workspace_id": workspace_id}
    row |= {"tenant_id": caller.tenant_id, "created_by": caller.key.id, "created_at": now()}
    with db.transaction(caller.tenant_id) as connection:
        audit.record(
            caller, Action.AGENT_CREATE, workspace_id, within=connection, agent_id=agent_id
        )
        return connection.execute(insert(Agent).returning(Agent), row).one()


def find(caller: Caller, agent_id: str) -> db.Row:
    query = select(Agent).where(*access.visible(caller, Agent), Agent.id == agent_id)
    for agent in db.read(caller.tenant_id, query) if is_id(agent_id) else ():
        return agent
    raise NotFound(f"No agent {agent_id[:64]!r}. GET /v1/agents lists yours.", "agent_not_found")


def list_page(caller: Caller, **query: Any) -> dict[str, Any]:
    return access.newest_first(caller, Agent, select(Agent), **query)


def remove(caller: Caller, agent_id: str) -> None:
    agent = find(caller, agent_id)
    with db.transaction(caller.tenant_id) as connection:
        audit.record(
            caller, Action.AGENT_DELETE, agent.workspace_id, within=connection, agent_id=agent.id
        )
        connection.execute(delete(Agent).filter_by(tenant_id=caller.tenant_id, id=agent.id))
