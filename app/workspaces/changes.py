"""What comes before every change to a workspace's files, and before every command."""

from typing import Any

from app.audit import service as audit
from app.audit.actions import Action
from app.snapshots import auto
from app.workspaces.workspace import Workspace


def begin_change(workspace: Workspace, action: Action, **detail: Any) -> None:
    """Call this after the checks and before the work. If it raises, the work must not happen."""
    auto.when_due(workspace)
    audit.record(workspace.caller, action, workspace.id, **detail)
