"""The tools that a run may use at this moment."""

import copy
from functools import cache
from typing import Any

from marshmallow import Schema, fields

from app.agents import conversation, definitions
from app.agents.briefs import Brief
from app.agents.schemas import TaskSchema
from app.answers.modes import DELEGATE
from app.auth.caller import Caller, Scope
from app.errors import Forbidden, NotFound, invalid_fields
from app.tools import registry
from app.workspaces.workspace import Workspace

_START_NO_CODE = ("job_output", "job_stop")


class _Delegation(TaskSchema):
    agent_id = fields.String(required=True)


def names(brief: Brief, workspace: Workspace | None) -> list[str]:
    suited = registry.available(workspace) if workspace else []
    given = [tool.name for tool in suited if tool.name in brief.tools]
    return given + [DELEGATE] * bool(brief.delegates)


def offer(brief: Brief, caller: Caller, workspace: Workspace | None) -> list[dict[str, Any]]:
    """As the chat API takes them."""
    functions = [
        _delegate(brief, caller) if name == DELEGATE else _function(name)
        for name in names(brief, workspace)
    ]
    return [{"type": "function", "function": function} for function in functions]


def check(brief: Brief, workspace: Workspace | None, name: str, arguments: Any) -> None:
    """Refuses a call that need not trouble a person or a tool."""
    if name not in (given := names(brief, workspace)):
        raise Forbidden(
            f"This run has no tool {name[:64]!r}. It has: {', '.join(given) or 'none'}.",
            "tool_not_given",
        )
    if isinstance(arguments, str):
        conversation.checked_arguments(arguments)
    if name == DELEGATE:
        _validate(_Delegation(), arguments)
        if arguments["agent_id"] not in brief.delegates:
            listed = ", ".join(brief.delegates)
            raise Forbidden(f"agent_id: Must be one of {listed}.", "delegate_not_given")
    elif needs_approval(brief, name):
        _validate(registry.all_tools()[name].arguments, arguments)


def needs_approval(brief: Brief, name: str) -> bool:
    starts_code = registry.all_tools()[name].scope == Scope.EXECUTE and name not in _START_NO_CODE
    return starts_code and not brief.auto_approve


def _validate(schema: Schema, arguments: Any) -> None:
    if faults := schema.validate(arguments):
        raise invalid_fields(faults)


@cache
def _function(name: str) -> dict[str, Any]:
    schema = copy.deepcopy(registry.input_schema(name))
    for argument in schema["properties"].values():
        # llama.cpp spells a length out in its grammar, and rejects the grammar if that is long.
        argument.pop("maxLength", None)
    description = registry.all_tools()[name].description
    return {"name": name, "description": description, "parameters": schema}


def _delegate(brief: Brief, caller: Caller) -> dict[str, Any]:
    agents = []
    for agent_id in brief.delegates:
        try:
            agents.append(f"{agent_id} ({definitions.find(caller, agent_id).name})")
        except NotFound:
            continue
    properties = {
        "agent_id": {"type": "string", "enum": brief.delegates},
        "input": {"type": "string", "description": "The whole task: it sees nothing else."},
    }
    return {
        "name": DELEGATE,
        "description": f"Hand a task to an agent and wait for it. Agents: {', '.join(agents)}.",
        "parameters": {"type": "object", "properties": properties, "required": [*properties]},
    }
