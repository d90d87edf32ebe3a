"""What a person can do to a run. Whoever makes it go on answers for all that it does next."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select, update

from app import db
from app.agents import access, family, jobs, runs
from app.agents.family import Family, failure
from app.agents.models import ACTIVE, OPEN, Grant, RunStatus, Step, StepStatus
from app.answers.config import model_settings
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Caller, Scope
from app.errors import Conflict, NotFound


def approve(caller: Caller, run_id: str, step_id: str | None) -> db.Row:
    with _authorised(caller, run_id, Action.RUN_APPROVE) as (members, run):
        step = _pending(members, run, step_id)
        caller.require(Scope.EXECUTE)
        members.settle_step(step, StepStatus.APPROVED, {"approved_by": caller.key.id})
        members.go_on(members.chain())
    return runs.find(caller, run_id)


def reject(caller: Caller, run_id: str, step_id: str | None, reason: str | None) -> db.Row:
    with _authorised(caller, run_id, Action.RUN_REJECT) as (members, run):
        message = f"A person rejected this call, so it did not run. {reason or ''}".strip()
        step = _pending(members, run, step_id)
        members.settle_step(step, StepStatus.REJECTED, failure("rejected", message))
        members.go_on(members.chain())
    return runs.find(caller, run_id)


def resume(caller: Caller, run_id: str) -> db.Row:
    with _authorised(caller, run_id, Action.RUN_RESUME) as (members, run):
        if run.status not in (RunStatus.FAILED, RunStatus.CANCELLED):
            raise _not_now(run, "Only a failed or cancelled run can be resumed.")
        return _start_again(members, run)


def restore(caller: Caller, run_id: str, number: int) -> db.Row:
    with _authorised(caller, run_id, Action.RUN_RESTORE) as (members, run):
        if run.status in (RunStatus.QUEUED, RunStatus.RUNNING):
            raise _not_now(run, "Cancel it first, or wait until it stops.")
        _require_root(run)
        own = (Step.tenant_id == caller.tenant_id, Step.run_id == run.id)
        wanted = select(Step.id).where(*checkpoints_of(run), Step.number == number)
        if number and not members.connection.execute(wanted).first():
            raise NotFound("No such checkpoint. GET …/checkpoints lists them.")
        if run.status in ACTIVE:
            members.end(run, RunStatus.CANCELLED)
        later = update(Step).where(*own, Step.number > number)
        members.connection.execute(later.values(discarded=True))
        return _start_again(members, run)


def cancel(caller: Caller, run_id: str) -> db.Row:
    run = runs.find(caller, run_id)
    with family.locked(caller.tenant_id, run.root_id) as members:
        if not (run := members.members().get(run.id)):  # It was deleted meanwhile.
            raise runs.not_found()
        if run.status in ACTIVE:
            _record(caller, members, run, Action.RUN_CANCEL)
            members.end(run, RunStatus.CANCELLED)
        elif run.status != RunStatus.CANCELLED:
            raise _not_now(run, "There is nothing to cancel.")
    jobs.stop_all(run)
    return runs.find(caller, run_id)


def checkpoints_of(run: db.Row) -> list[Any]:
    """The conditions that select them among steps."""
    own = [Step.tenant_id == run.tenant_id, Step.run_id == run.id]
    return [*own, Step.checkpoint, ~Step.discarded, Step.status.not_in(OPEN)]


@contextmanager
def _authorised(caller: Caller, run_id: str, action: Action) -> Iterator[tuple[Family, db.Row]]:
    """The caller's grant takes the old one's place, unless the block raises."""
    run = runs.find(caller, run_id)
    access.workspace_for(caller, run.workspace_id)
    model_settings().require()
    with family.locked(caller.tenant_id, run.root_id) as members:
        this = (Grant.tenant_id == caller.tenant_id, Grant.run_id == run.root_id)
        stored = members.connection.execute(select(Grant.scopes).where(*this)).first()
        if not stored:
            raise access.no_grant()
        grant = access.grant_of(caller)
        if action == Action.RUN_REJECT:
            # Saying no lends the run nothing, and a reason must not steer a stronger grant.
            grant = {"scopes": sorted(caller.scopes.intersection(stored.scopes))}
        members.connection.execute(update(Grant).where(*this).values(grant))
        _record(caller, members, run, action)
        yield members, members.members()[run.id]


def _record(caller: Caller, members: Family, run: db.Row, action: Action) -> None:
    audit.record(caller, action, run.workspace_id, within=members.connection, run_id=run.id)


def _pending(members: Family, run: db.Row, step_id: str | None) -> db.Row:
    if run.status != RunStatus.AWAITING:
        raise _not_now(run, "No call awaits approval.")
    step = members.last_step(members.chain()[-1])
    assert step
    # Without an id, a request that is sent twice could decide the next call, unseen.
    if not (step.id == step_id if step_id else step.shown):
        raise Conflict(
            "The call that awaits approval is not one that you have seen. Read the run's "
            "`pending`, and pass its step_id.",
            "call_not_shown",
        )
    return step


def _start_again(members: Family, run: db.Row) -> db.Row:
    _require_root(run)
    last = members.last_step(run)
    counted_from = last.number if last else 0
    return members.move(run, RunStatus.QUEUED, counted_from=counted_from, output=None, error=None)


def _require_root(run: db.Row) -> None:
    if run.parent_id:
        raise Conflict(
            f"This run was delegated, and nothing waits for it now. Use run {run.root_id}.",
            "delegated_run",
        )


def _not_now(run: db.Row, way_out: str) -> Conflict:
    return Conflict(f"This run's status is {run.status}. {way_out}", "wrong_run_status")
