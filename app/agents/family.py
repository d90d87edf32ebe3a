"""Every change of a run's status.

A run and those that it delegated are a family, with one grant and one lock. A run waits for its
delegate, so the active ones form a chain, and only its last is ever with a worker.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from sqlalchemy import Connection, insert, select, update

from app import db
from app.agents import queue, titles
from app.agents.briefs import Brief
from app.agents.models import ACTIVE, OPEN, Run, RunStatus, Step, StepStatus
from app.auth.caller import Caller
from app.models import new_id, now

SUMMARY = [c for c in Run.__table__.columns if c.name not in ("brief", "output")]
_ADD_RUN = insert(Run).returning(*SUMMARY)


def failure(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


class Family:
    def __init__(self, connection: Connection, tenant_id: str, root_id: str) -> None:
        self.connection, self.tenant_id, self.root_id = connection, tenant_id, root_id
        self.queued = False

    def members(self) -> dict[str, db.Row]:
        query = select(*SUMMARY).filter_by(tenant_id=self.tenant_id, root_id=self.root_id)
        return {run.id: run for run in self.connection.execute(query.with_for_update())}

    def chain(self) -> list[db.Row]:
        """The active runs, from the root down."""
        active = {run.parent_id: run for run in self.members().values() if run.status in ACTIVE}
        chain: list[db.Row] = []
        while run := active.get(chain[-1].id if chain else None):
            chain.append(run)
        return chain

    def last_step(self, run: db.Row) -> db.Row | None:
        query = select(Step).filter_by(tenant_id=self.tenant_id, run_id=run.id)
        query = query.order_by(Step.number.desc()).limit(1)
        return self.connection.execute(query.with_for_update()).first()

    def add(
        self, caller: Caller, agent: db.Row, brief: Brief, run_id: str, **place: str | None
    ) -> db.Row:
        """`place` is its workspace_id and parent_id."""
        # A delegate's input is the model's, and may quote the workspace.
        title = f"Delegated to {agent.name}" if brief.depth else brief.input
        row = {
            "id": run_id,
            "tenant_id": self.tenant_id,
            "root_id": self.root_id,
            "created_by": caller.key.id,
            "agent_id": agent.id,
            "agent_name": agent.name,
            "title": titles.of(title),
            "brief": msgspec.to_builtins(brief),
            "status": RunStatus.QUEUED,
            "leg": 1,
            "counted_from": 0,
            "created_at": now(),
            "updated_at": now(),
        }
        run = self.connection.execute(_ADD_RUN, row | place).one()
        self._enqueue(run)
        return run

    def move(self, run: db.Row, status: RunStatus, **columns: Any) -> db.Row:
        """This also takes the run from whichever worker has it."""
        change = update(Run).filter_by(tenant_id=self.tenant_id, id=run.id).returning(*SUMMARY)
        change = change.values(status=status, leg=Run.leg + 1, updated_at=now(), **columns)
        moved = self.connection.execute(change).one()
        if status == RunStatus.QUEUED:
            self._enqueue(moved)
        return moved

    def go_on(self, chain: list[db.Row]) -> None:
        for run in chain[:-1]:
            self.move(run, RunStatus.RUNNING)
        self.move(chain[-1], RunStatus.QUEUED)

    def settle_step(self, step: db.Row, status: StepStatus, outcome: dict[str, Any]) -> None:
        change = update(Step).filter_by(tenant_id=self.tenant_id, id=step.id)
        self.connection.execute(change.values(status=status, data=step.data | outcome))

    def end(
        self, run: db.Row, status: RunStatus, output: str | None = None, error: Any = None
    ) -> None:
        """End an active run, cancel what it delegated, and tell the run that waits for it."""
        chain = self.chain()
        place = [member.id for member in chain].index(run.id)
        for member in chain[place:]:
            self._withdraw_call(member)
            if member.id != run.id:
                self.move(member, RunStatus.CANCELLED)
        self.move(run, status, output=output, error=error)
        if waiting := chain[:place]:
            result = {"run_id": run.id, "status": status, "output": output, "error": error}
            done = StepStatus.COMPLETED if status == RunStatus.COMPLETED else StepStatus.FAILED
            self.settle_step(self.last_step(waiting[-1]), done, {"result": result})
            self.go_on(waiting)

    def _withdraw_call(self, run: db.Row) -> None:
        """An approval must not pass to whoever resumes. A running tool's worker settles it."""
        step = self.last_step(run)
        if not step or step.status not in OPEN:
            return
        if "delegated_run_id" in step.data:
            outcome = failure("cancelled", "The delegate was stopped. It may have done a part.")
        elif step.status != StepStatus.RUNNING:
            outcome = failure("cancelled", "The run was stopped first, so this call did not run.")
        else:
            return
        self.settle_step(step, StepStatus.CANCELLED, outcome)

    def _enqueue(self, run: db.Row) -> None:
        queue.add(self.connection, self.tenant_id, run.id, run.leg)
        self.queued = True


@contextmanager
def locked(tenant_id: str, root_id: str | None = None) -> Iterator[Family]:
    """One transaction. Without a `root_id`, for a family that does not exist yet."""
    queue.client()  # Its first use is slow, and SQLite has one writer.
    with db.transaction(tenant_id) as connection:
        if root_id:
            root = select(Run.id).filter_by(tenant_id=tenant_id, id=root_id)
            connection.execute(root.with_for_update())
        family = Family(connection, tenant_id, root_id or new_id())
        yield family
    if family.queued:
        queue.ring()
