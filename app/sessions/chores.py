"""Watching this host's sessions: sandboxd has no database, so it cannot see a revocation."""

import logging
from datetime import timedelta

from sqlalchemy import delete, select

from app import db, sandbox
from app.auth import keys
from app.auth.caller import operator
from app.errors import ApiError, Forbidden, NotFound, Unauthorized
from app.models import is_id, now
from app.sessions import service
from app.sessions.models import Session
from app.snapshots import auto
from app.tenants import service as tenants
from app.workspaces import registry
from app.workspaces.workspace import Workspace
from sandboxd.protocol.sessions import ListSessions, SessionList, SessionState

log = logging.getLogger(__name__)

_RECORDS_KEPT = timedelta(days=7)


def end_what_may_not_run() -> None:
    for state in _sessions():
        if reason := state.end_reason or _objection(state):
            service.end_here(state.name.tenant, state.name.session, reason)


def snapshot_running_sessions() -> None:
    for state in {s.name.workspace: s for s in _sessions() if not s.end_reason}.values():
        try:
            auto.when_due(_workspace(state))
        except ApiError as error:
            log.warning("no snapshot of %s: %s", state.name.workspace, error.code)


def prune_records() -> None:
    old = Session.created_at < now() - _RECORDS_KEPT
    for tenant in tenants.listed():
        db.write(tenant.id, delete(Session).where(Session.tenant_id == tenant.id, old))


def _sessions() -> list[SessionState]:
    # Another client of the socket may name tenants as it likes; its sessions are its own affair.
    return [s for s in sandbox.call(ListSessions(), SessionList).items if is_id(s.name.tenant)]


def _workspace(state: SessionState) -> Workspace:
    return registry.lookup(operator(state.name.tenant), state.name.workspace)


def _objection(state: SessionState) -> str | None:
    name = state.name
    try:
        if state.owner != service.OPERATOR:
            keys.by_id(state.owner).acting_for(name.tenant)
        if service.name_of(_workspace(state), name.session) != name:
            return "the workspace's policy changed"
    except (Unauthorized, Forbidden):
        return "its key was revoked or has expired"
    except NotFound:
        return "its workspace was revoked"
    this = (Session.tenant_id == name.tenant, Session.id == name.session)
    record = db.read(name.tenant, select(Session.end_reason).where(*this))
    return record[0].end_reason if record else "it has no record"


CHORES = [(2, end_what_may_not_run), (10, snapshot_running_sessions), (3600, prune_records)]
