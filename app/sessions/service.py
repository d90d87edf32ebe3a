"""Opening, listing and ending sessions. The record is in the database, the session in sandboxd."""

import hashlib
import time
from typing import Any

import msgspec
from sqlalchemy import delete, func, insert, select, update

from app import db, sandbox
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Scope
from app.config import settings
from app.errors import ApiError, Conflict, NotFound
from app.fields import id_cursor, paged
from app.files import locks
from app.models import is_id, new_id, now
from app.sessions.models import Session
from app.snapshots import auto
from app.workspaces.workspace import Workspace
from sandboxd.protocol import sessions as p
from sandboxd.protocol.frames import Done

OPERATOR = "operator"
# Longer than another host's watch takes to come round.
_OTHER_HOSTS_SECONDS = 8


def name_of(workspace: Workspace, session_id: str) -> p.SessionName:
    if not is_id(session_id):
        raise _not_found()
    rules = msgspec.msgpack.encode((workspace.policy, workspace.dlp_mode, workspace.allow_execute))
    stamp = hashlib.sha256(rules).hexdigest()
    return p.SessionName(workspace.caller.tenant_id, workspace.id, session_id, stamp)


def open_session(workspace: Workspace, for_jobs: bool = False) -> dict[str, Any]:
    workspace.require_execution()
    caller, session_id = workspace.caller, new_id()
    with workspace.open_root():  # This makes the allowed subpaths, which the cell then mounts.
        auto.before_start(workspace)
    audit.record(caller, Action.SESSION_OPEN, workspace.id, session=session_id)
    owner = caller.key.id or OPERATOR
    row = {"id": session_id, "tenant_id": caller.tenant_id, "workspace_id": workspace.id}
    row |= {"key_id": owner, "host": settings().host_name}
    db.write(caller.tenant_id, insert(Session).values(**row, for_jobs=for_jobs, created_at=now()))
    stamp = name_of(workspace, session_id).stamp
    try:
        sandbox.call(p.OpenSession(workspace.policy, session_id, stamp, owner), Done)
    except ApiError:
        db.write(caller.tenant_id, delete(Session).where(*_this(caller.tenant_id, session_id)))
        raise
    return show(workspace, session_id)


def for_jobs(workspace: Workspace) -> str:
    """The id of the caller's session for background jobs, opened if need be."""
    owner = workspace.caller.key.id or OPERATOR
    mine = (Session.for_jobs, Session.key_id == owner, Session.end_reason.is_(None))
    with workspace.open_root() as root:
        key = locks.key(root, f"/jobs/{workspace.id}/{owner}")  # No file has such a name.
    with locks.held(key):  # A model starts jobs side by side, and they must share one session.
        rows, live = _rows(workspace, *mine), _live(workspace)
        for row in rows:
            state = live.get(row.id)
            if state and not state.end_reason and state.name == name_of(workspace, row.id):
                return str(row.id)
        return str(open_session(workspace, for_jobs=True)["session_id"])


def list_page(workspace: Workspace, limit: int, cursor: str | None) -> dict[str, Any]:
    """Newest first."""
    older = [Session.id < id_cursor(cursor)] if cursor else []
    page, live = paged(_rows(workspace, *older, limit=limit + 1), limit), _live(workspace)
    return page | {"items": [_described(row, live.get(row.id)) for row in page["items"]]}


def show(workspace: Workspace, session_id: str) -> dict[str, Any]:
    return _described(_row(workspace, session_id), _live(workspace).get(session_id))


def require_running_here(workspace: Workspace, session_id: str) -> None:
    """Says why this host's sandboxd does not know a session."""
    session = show(workspace, session_id)
    if session["status"] != "running":
        message = f"The session has ended: {session['end_reason']}. Open a new one."
        raise Conflict(message, f"session_{session['status']}")
    if (host := session["host"]) != settings().host_name:
        message = f"This session lives on the host {host}. Send its requests there."
        raise Conflict(message, "session_on_another_host", {"host": host})


def close(workspace: Workspace, session_id: str) -> None:
    row = _row(workspace, session_id)
    audit.record(workspace.caller, Action.SESSION_CLOSE, workspace.id, session=session_id)
    _end(workspace, "it was closed", Session.id == row.id)


def end_all(workspace: Workspace, reason: str) -> None:
    """Returns when the processes of the workspace's sessions are gone, on every host."""
    _end(workspace, reason)


def end_here(tenant_id: str, session_id: str, reason: str) -> None:
    """End one of this host's sessions. A reason that is recorded already stays."""
    this = update(Session).where(*_this(tenant_id, session_id), Session.ended_at.is_(None))
    db.write(tenant_id, this.values(end_reason=func.coalesce(Session.end_reason, reason)))
    sandbox.call(p.CloseSession(tenant_id, session_id), Done)
    db.write(tenant_id, this.values(ended_at=now()))


def _end(workspace: Workspace, reason: str, *which: Any) -> None:
    tenant_id = workspace.caller.tenant_id
    pending = (*_of(workspace), *which, Session.ended_at.is_(None))
    # The reason is the sign for another host's watch, which answers with `ended_at`.
    asked = update(Session).where(*pending, Session.end_reason.is_(None)).values(end_reason=reason)
    db.write(tenant_id, asked)
    pending += (Session.end_reason.is_not(None),)
    for row in db.read(tenant_id, select(Session.id, Session.host).where(*pending)):
        if row.host == settings().host_name:
            end_here(tenant_id, row.id, reason)
    deadline = time.monotonic() + _OTHER_HOSTS_SECONDS
    while db.read(tenant_id, select(Session.id).where(*pending).limit(1)):
        if time.monotonic() > deadline:  # That host is down, or has lost the session.
            db.write(tenant_id, update(Session).where(*pending).values(ended_at=now()))
        time.sleep(0.1)


def _described(row: db.Row, state: p.SessionState | None) -> dict[str, Any]:
    reason = row.end_reason or (state and state.end_reason)
    status = "ended" if reason else "running"
    if not reason and not state and row.host == settings().host_name:
        status, reason = "lost", "sandboxd was restarted"
    return {
        "session_id": row.id,
        "status": status,
        "end_reason": reason,
        "host": row.host,
        "key_id": row.key_id,
        "for_jobs": row.for_jobs,
        "created_at": row.created_at,
        "command_ids": state.commands if state else [],
    }


def _live(workspace: Workspace) -> dict[str, p.SessionState]:
    found = sandbox.call(p.ListSessions(workspace.id), p.SessionList)
    return {state.name.session: state for state in found.items}


def _this(tenant_id: str, session_id: str) -> tuple[Any, ...]:
    return Session.tenant_id == tenant_id, Session.id == session_id


def _of(workspace: Workspace) -> tuple[Any, ...]:
    return Session.tenant_id == workspace.caller.tenant_id, Session.workspace_id == workspace.id


def _rows(workspace: Workspace, *which: Any, limit: int = 100) -> list[db.Row]:
    workspace.caller.require(Scope.EXECUTE)
    query = select(Session).where(*_of(workspace), *which).order_by(Session.id.desc()).limit(limit)
    return list(db.read(workspace.caller.tenant_id, query))


def _row(workspace: Workspace, session_id: str) -> db.Row:
    for row in _rows(workspace, Session.id == session_id) if is_id(session_id) else ():
        return row
    raise _not_found()


def _not_found() -> NotFound:
    return NotFound("This workspace has no such session.", "session_not_found")
