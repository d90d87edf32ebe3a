"""A worker's writes to a run. Each one holds only while the run is still that worker's."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import bindparam, exc, insert, select, update

from app import db
from app.agents import family
from app.agents.models import Grant, Run, RunStatus, Step, StepStatus
from app.errors import ApiError
from app.models import new_id, now

Value = TypeVar("Value")

_MINE = (
    Run.tenant_id == bindparam("tenant"),
    Run.id == bindparam("run"),
    Run.leg == bindparam("mine"),
)
_GRANT = (
    select(Grant.key_id, Grant.scopes, Grant.workspace_id)
    .select_from(Run)
    .outerjoin(Grant, Grant.run_id == Run.root_id)
    .where(*_MINE)
)
_RUN = select(Run).where(*_MINE)
_BEGIN = update(Run).where(*_MINE).values(status=RunStatus.RUNNING, updated_at=bindparam("at"))
_STEPS = (
    select(Step)
    .where(Step.tenant_id == bindparam("tenant"), Step.run_id == bindparam("run"), ~Step.discarded)
    .order_by(Step.number)
)
_COLUMNS = Step.__table__.columns
_APPEND = (
    insert(Step)
    .from_select(
        _COLUMNS.keys(),
        select(*(bindparam(f"new_{column.name}", type_=column.type) for column in _COLUMNS))
        .where(*_MINE)
        .with_for_update(read=True),
    )
    .execution_options(preserve_rowcount=True)
)
_CHANGE = (
    update(Step)
    .where(Step.tenant_id == bindparam("tenant"), Step.id == bindparam("step"))
    .where(Step.status == bindparam("was"))
)


class Superseded(Exception):
    """The run was cancelled, or has moved on without this worker."""


class Overtaken(Exception):
    """Someone else wrote this step first. What is stored says how the run goes on."""


def is_outage(error: Exception) -> bool:
    return isinstance(error, ApiError) and error.code == "registry_unavailable"


def patiently(work: Callable[[], Value]) -> Value:
    """Waits out a database outage, so that a reply or a result that is in hand is not lost."""
    while True:
        try:
            return work()
        except ApiError as error:
            if not is_outage(error):
                raise
        time.sleep(0.5)


class Journal:
    def __init__(self, tenant_id: str, run_id: str, leg: int) -> None:
        self.tenant_id, self.run_id, self.leg = tenant_id, run_id, leg
        self._mine = {"tenant": tenant_id, "run": run_id, "mine": leg}
        self.last_number = 0

    def grant(self) -> db.Row:
        return self._one(_GRANT)

    def run(self) -> db.Row:
        return self._one(_RUN)

    def begin(self, run: db.Row) -> list[db.Row]:
        """Mark the run as running, and return the steps of its conversation."""
        steps = list(db.read(self.tenant_id, _STEPS, self._mine))
        # Second, so that none of those steps can be a later leg's.
        if not db.write(self.tenant_id, _BEGIN, self._mine | {"at": now()}):
            raise Superseded
        self.last_number = max(steps[-1].number if steps else 0, run.counted_from)
        return steps

    def append(
        self,
        kind: str,
        status: StepStatus,
        data: dict[str, Any],
        checkpoint: bool = False,
        within: family.Family | None = None,
    ) -> str:
        step_id = new_id()
        row: dict[str, Any] = {"id": step_id, "tenant_id": self.tenant_id, "run_id": self.run_id}
        row |= {"number": self.last_number + 1, "type": kind, "status": status, "data": data}
        row |= {"checkpoint": checkpoint, "shown": False, "discarded": False, "created_at": now()}
        values = self._mine | {f"new_{name}": value for name, value in row.items()}
        try:
            if within:
                within.connection.execute(_APPEND, values)
            else:
                self._write(_APPEND, values, status)
        except exc.IntegrityError:
            raise Overtaken from None
        self.last_number += 1
        return step_id

    def change(self, step_id: str, was: StepStatus, status: StepStatus, data: Any) -> None:
        """Also after a cancellation: what a tool did still belongs on the record."""
        values = {"tenant": self.tenant_id, "step": step_id, "was": was}
        self._write(_CHANGE, values | {"status": status, "data": data}, status)

    @contextmanager
    def family(self) -> Iterator[tuple[family.Family, db.Row]]:
        with family.locked(self.tenant_id, self.run().root_id) as members:
            run = members.members().get(self.run_id)
            if not run or run.leg != self.leg:
                raise Superseded
            yield members, run

    def _write(self, statement: Any, values: dict[str, Any], status: StepStatus) -> None:
        if status == StepStatus.RUNNING:
            # This one must outlast a power cut too, or the call could run twice.
            with db.transaction(self.tenant_id) as connection:
                written = connection.execute(statement, values).rowcount
        else:
            written = patiently(lambda: db.write(self.tenant_id, statement, values))
        if not written:
            raise Overtaken

    def _one(self, query: Any) -> db.Row:
        for row in db.read(self.tenant_id, query, self._mine):
            return row
        raise Superseded
