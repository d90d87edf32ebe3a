"""What a run is asked to do, and with what. It is settled at the start, and never widens."""

from msgspec import Struct

from app import db
from app.answers import modes
from app.auth.caller import Scope
from app.dlp import service as dlp
from app.tools import registry
from app.workspaces.workspace import Workspace

MAX_DEPTH = 3

_IN_A_WORKSPACE = (
    "You work in a workspace, through the tools that you are given. Paths are relative to its "
    "root. When the task is done, answer without calling a tool."
)


class Brief(Struct):
    input: str
    system: str
    tools: list[str]
    delegates: list[str]
    max_steps: int
    auto_approve: bool
    depth: int


def settle(
    agent: db.Row, workspace: Workspace | None, text: str, parent: Brief | None = None
) -> Brief:
    config = agent.config
    mode = modes.find(workspace, config["mode"]) if config["mode"] else modes.Mode("", "")
    limits = [config["tools"], mode.tools, parent.tools if parent else None]
    tools = [
        tool.name
        for tool in registry.all_tools().values()
        if all(limit is None or tool.name in limit for limit in limits)
        and (tool.scope == Scope.READ or not mode.read_only)
    ]
    parts = [_IN_A_WORKSPACE if workspace else "", config["instructions"], mode.prompt]
    system = "\n\n".join(filter(None, parts))
    if workspace:
        dlp.screen(workspace, f"{system}\n{text}".encode())
    depth = parent.depth + 1 if parent else 0
    may_delegate = depth < MAX_DEPTH and (mode.tools is None or modes.DELEGATE in mode.tools)
    return Brief(
        text,
        system,
        tools,
        config["delegates"] if may_delegate else [],
        min(config["max_steps"], parent.max_steps) if parent else config["max_steps"],
        config["auto_approve"] and (parent is None or parent.auto_approve),
        depth,
    )
