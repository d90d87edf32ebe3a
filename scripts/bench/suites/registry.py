"""Requests to a registry with 100,000 workspaces and 1,000,000 audit rows, beside a tiny one."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from sqlalchemy import insert, select

from app import db
from app.audit.models import AuditEvent
from app.auth import keys
from app.models import new_id
from app.workspaces.models import WorkspaceResource
from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Database, Lab
from scripts.lab.stack import Stack

_WORKSPACES = 100_000
_EVENTS_EACH = 10


def run(lab: Lab, report: Report) -> None:
    for database in get_args(Database):
        small, large = (lab.new_stack(database, {}) for _ in range(2))
        _fill(small, 10)
        _fill(large, _WORKSPACES)
        for name, action in _requests(small).items():
            full = f"{name}, full {database} registry"
            ours, tiny = race({full: _requests(large)[name], "a tiny one": action}, 500, 20)
            report.within(ours, tiny, 1.2)


def _requests(stack: Stack) -> dict[str, Callable[[], object]]:
    wire = Wire.to(stack)
    return {
        "`shell_exec`": partial(
            wire.shell, f"/v1/workspaces/{stack.env['PADDOCK_WORKSPACE_ID']}", "true"
        ),
        "A page of workspaces": partial(wire.raw, "GET", "/v1/workspaces?limit=10"),
        "A page of the audit log": partial(wire.raw, "GET", "/v1/audit?limit=10"),
    }


def _fill(stack: Stack, workspaces: int) -> None:
    """Copies of the first workspace and of one audit row, all for the tenant that is timed."""
    stack.activate()
    (tenant,) = keys.authenticate(stack.env["PADDOCK_API_KEY"]).tenant_ids
    table = WorkspaceResource
    model = db.read(tenant, select(table).where(table.revoked_at.is_(None)))[0]._asdict()
    event = db.read(tenant, select(AuditEvent).order_by(AuditEvent.id.desc()).limit(1))[0]
    copied = [
        column
        for column in AuditEvent.__table__.columns
        if column.name not in ("id", "workspace_id")
    ]
    for_each = select(table.id, *copied).join(AuditEvent, AuditEvent.id == event.id)
    with db.transaction(tenant) as connection:
        connection.execute(insert(table), [model | {"id": new_id()} for _ in range(workspaces)])
        for _ in range(_EVENTS_EACH):
            connection.execute(insert(AuditEvent).from_select(["workspace_id", *copied], for_each))
    if owner := stack.env.get("PADDOCK_ADMIN_DATABASE_URL"):
        with db.engine_for(owner).connect() as connection:
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would have, while it grew
