"""Snapshots that nobody asked for."""

from app.workspaces.workspace import Workspace


def before_start(workspace: Workspace) -> None:
    """Before a session or an agent run."""


def when_due(workspace: Workspace) -> None:
    """Before a command or a change, and while a session runs."""
