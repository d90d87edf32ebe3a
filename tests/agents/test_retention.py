"""A run is kept until the operator sets a time for it."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from app import db
from app.agents import chores
from app.agents.models import Run, Step
from app.models import now
from scripts.lab.model import calls
from tests.agents.support import new_agent, run_of, start
from tests.support.api import ok


def finished(api, model):
    helper = new_agent(api)
    hands = calls("delegate", agent_id=helper, input=model.script("Helped.").prompt)
    run = start(api, new_agent(api, delegates=[helper]), model.script(hands, "Done."))
    run.until()
    return run


def age(api, *which):
    aged = update(Run).where(Run.tenant_id == api.tenant_id, *which)
    db.write(api.tenant_id, aged.values(updated_at=now() - timedelta(days=31)))


def listed(api):
    return [run["run_id"] for run in ok(api.get("/v1/runs"))["items"]]


def test_only_runs_that_ended_long_ago_go_and_all_of_theirs_with_them(api, ws, stranger, model):
    old, _theirs = finished(api, model), finished(stranger, model)
    gone = listed(api)
    waiting = run_of(ws, model.script(calls("shell_exec", command="true")))
    waiting.until("awaiting_approval")
    recent = finished(api, model)
    age(api, Run.id != recent.id)  # Its delegate is old too, and must wait for it.
    age(stranger)
    before = listed(api)
    chores.prune(api.tenant_id, 30)
    assert listed(api) == [run_id for run_id in before if run_id not in gone]
    assert (old.id in gone, len(gone), len(before), len(listed(stranger))) == (True, 2, 5, 2)
    assert db.read(api.tenant_id, select(func.count()).where(Step.run_id.in_(gone)))[0][0] == 0


@pytest.mark.one_database
def test_nothing_goes_unless_the_operator_asks(api, model, monkeypatch):
    finished(api, model)
    age(api)
    chores.prune_runs()
    assert len(listed(api)) == 2
    monkeypatch.setattr(chores, "_DAYS", 30)
    chores.prune_runs()
    assert listed(api) == []
