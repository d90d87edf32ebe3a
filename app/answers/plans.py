"""Plans: Markdown files in the workspace, each named by its id."""

import re
import secrets
from typing import Any

from app.answers import documents
from app.files import service as files
from app.files import writing
from app.models import now
from app.workspaces.workspace import Workspace

FOLDER = ".q/plans"


def path(plan_id: str) -> str:
    return documents.path(FOLDER, plan_id)


def require_savable(workspace: Workspace) -> None:
    """The file layer decides. This only spares a call of the model that could not be kept."""
    writing.changeable(workspace, FOLDER)


def save(workspace: Workspace, query: str, text: str) -> str:
    words = [word[:20] for word in re.findall(r"[a-z0-9]+", query[:200].lower())[:5]]
    plan_id = "-".join([f"{now():%Y-%m-%d}", *words, secrets.token_hex(4)])
    files.write(workspace, path(plan_id), text.encode(), files.Condition(if_none_match="*"))
    return plan_id


def show(workspace: Workspace, plan_id: str) -> dict[str, Any]:
    content = documents.read(workspace, FOLDER, plan_id)
    text = files.as_text(content.data, content.sensitivity)
    return {"name": plan_id, "path": content.path, "size": content.size, **text}


def list_page(workspace: Workspace, limit: int, cursor: str | None) -> dict[str, Any]:
    return documents.list_page(workspace, FOLDER, limit, cursor)


def remove(workspace: Workspace, plan_id: str) -> None:
    files.delete(workspace, path(plan_id))
