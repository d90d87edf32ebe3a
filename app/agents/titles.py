"""A run's title is how its input begins, so it is masked and withheld as the input is."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from app import db
from app.agents import access
from app.agents.masking import denies, masked
from app.agents.models import Run
from app.auth.caller import Caller
from app.errors import NotFound
from app.workspaces.workspace import Workspace

_CHARACTERS = 120


def of(text: str) -> str:
    return " ".join(text[:_CHARACTERS].replace("\0", " ").split())


def summary(caller: Caller, run: db.Row) -> dict[str, Any]:
    return summaries(caller, [run])[0]


def summaries(caller: Caller, runs: list[db.Row]) -> list[dict[str, Any]]:
    """The runs' columns, each with the title that its workspace lets out at present."""
    reached = _unrevoked(caller, {run.workspace_id for run in runs})
    return [dict(run._mapping) | {"title": _shown(run, reached)} for run in runs]


def _unrevoked(caller: Caller, ids: Iterable[str | None]) -> dict[str | None, Workspace | None]:
    found = {}
    for workspace_id in ids:
        with suppress(NotFound):
            found[workspace_id] = access.workspace_for(caller, workspace_id)
    return found


def _shown(run: db.Row, reached: dict[str | None, Workspace | None]) -> str:
    if run.parent_id:  # Its title only names its agent.
        return str(run.title)
    if run.workspace_id in reached:
        if not denies(workspace := reached[run.workspace_id]):
            return str(run.title)
        # From the input: the stored title may end within a secret, which no rule would then know.
        brief = select(Run.brief).filter_by(tenant_id=run.tenant_id, id=run.id)
        for stored in db.read(run.tenant_id, brief):
            return of(masked(workspace, stored.brief["input"]))
    return f"Run of {run.agent_name}"
