"""DLP for what a run has stored: its workspace may have turned to `deny` since."""

from typing import Any

from app.dlp.service import OutputFilter
from app.workspaces.workspace import Workspace


def denies(workspace: Workspace | None) -> bool:
    return workspace is not None and workspace.dlp_mode == "deny"


def masked(workspace: Workspace | None, value: Any) -> Any:
    """Any JSON value, with each sensitive line of its texts replaced."""
    if not workspace or not denies(workspace):
        return value
    if isinstance(value, dict):
        return {key: masked(workspace, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(workspace, inner) for inner in value]
    if isinstance(value, str):
        return OutputFilter(workspace).whole(value)
    return value
