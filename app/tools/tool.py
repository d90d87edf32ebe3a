"""What a feature's `tools.py` lists in its TOOLS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from marshmallow import Schema

from app.auth.caller import Scope
from app.workspaces.workspace import Workspace


@dataclass(frozen=True)
class Call:
    """One use of a tool, apart from its arguments."""

    workspace: Workspace
    for_model: bool = False  # the result goes into a model's context, so it should be short
    cancelled: Callable[[], bool] | None = None  # asked now and then while a command runs


@dataclass(frozen=True)
class Tool:
    name: str
    description: str  # written for a model
    scope: Scope
    arguments: Schema
    result: type[Schema]  # documents what `run` returns, which is sent as it is
    run: Callable[..., dict[str, Any]]  # (call, **arguments); it makes its own checks
    read_only: bool = False
    removes: bool = False

    def suits(self, workspace: Workspace) -> bool:
        """Whether this caller could use it in this workspace at all."""
        if self.scope not in workspace.caller.scopes:
            return False
        if self.scope == Scope.EXECUTE:
            return workspace.allow_execute
        if self.removes:
            return workspace.mount_mode == "rw"
        return self.read_only or workspace.mount_mode != "ro"
