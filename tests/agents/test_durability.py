"""Runs outlast their workers."""

import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from scripts.lab.model import calls
from scripts.lab.processes import running, wait_for
from scripts.lab.stack import PADDOCK, clean_environment
from tests.agents.support import Held, results, run_of
from tests.support.api import Api

ONCE = calls("shell_exec", command="echo once >> log")
HANGS = calls("shell_exec", command="echo begun >> log; touch hanging; sleep 99", timeout=120)


def impatient(lab, model, database):
    """Its workers are soon given up, and carry two runs at once, of different tenants."""
    limits = {"PADDOCK_WORKER_RUNS": "2", "PADDOCK_WORKER_RUNS_PER_TENANT": "1"}
    return lab.stack(database, **model.settings, **limits, PADDOCK_WORKER_TIMEOUT="2")


@pytest.fixture
def stack(lab, model, database):
    return impatient(lab, model, database)


def hanging_run(ws, model):
    script = model.script(ONCE, HANGS, "Done.")
    run = run_of(ws, script, auto_approve=True)
    wait_for((ws.root / "hanging").exists)
    return run, script


def assert_went_on(ws, run, script):
    assert run.until()["output"] == "Done."
    assert (ws.root / "log").read_text() == "once\nbegun\n"
    assert len(script.requests) == 3
    assert results(script.requests[-1])[1]["error"]["code"] == "outcome_unknown"


def test_after_kill_9_no_step_is_repeated(stack, ws, stranger, model):
    run, script = hanging_run(ws, model)
    held = Held("Late.")
    asking = run_of(stranger.workspace(), model.script(held))
    held.reached()
    os.kill(stack.child("worker"), signal.SIGKILL)
    held.release.set()
    assert_went_on(ws, run, script)
    assert [step["content"] for step in asking.until()["steps"]] == ["Late."]


def next_version(folder):
    """The code with a change in the workflow, from which DBOS would derive another version."""
    for package in ("app", "migrations", "sandboxd", "scripts"):
        shutil.copytree(Path(__file__).parents[2] / package, folder / package)
    worker = folder / "app/agents/worker.py"
    assert "crowded" in worker.read_text()
    worker.write_text(worker.read_text().replace("crowded", "busy"))
    return folder


def test_a_newer_worker_takes_over_and_the_first_cannot_interfere(lab, model):
    stack = impatient(lab, model, "postgresql")
    ws = Api.new_tenant(lab, stack).workspace()
    run, script = hanging_run(ws, model)
    environment = clean_environment() | stack.env | {"PADDOCK_ADMIN_DATABASE_URL": ""}
    newer = next_version(lab.new_path("code"))
    with (
        running([*PADDOCK, "worker"], stack.log, env=environment, cwd=newer),
        ExitStack() as frozen,
    ):
        os.kill(first := stack.child("worker"), signal.SIGSTOP)
        frozen.callback(os.kill, first, signal.SIGCONT)
        assert_went_on(ws, run, script)
        frozen.close()
        # Both now take runs, and each run is carried out once.
        runs = [run_of(ws, model.script(ONCE, "Done."), auto_approve=True) for _ in range(6)]
        assert {later.until()["output"] for later in runs} == {"Done."}
    assert (ws.root / "log").read_text() == "once\nbegun\n" + "once\n" * 6
    assert run.outcomes() == ["completed", "outcome_unknown"]


def test_runs_wait_out_a_database_outage(lab, model):
    stack = impatient(lab, model, "postgresql")
    ws, held = Api.new_tenant(lab, stack).workspace(), Held(ONCE)
    script = model.script(held, "Done.")
    run = run_of(ws, script, auto_approve=True)
    held.reached()
    worker, warned = stack.child("worker"), stack.log.read_text().count("_keep_watch failed")
    database = stack.env["DATABASE_URL"].rpartition("/")[2]

    def admin(statement):
        lab.postgres.run("psql", lab.postgres.url("postgres", "postgres"), "-c", statement)

    admin(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    try:
        admin(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname='{database}'")
        held.release.set()
        wait_for(lambda: stack.log.read_text().count("_keep_watch failed") > warned + 2)
    finally:
        admin(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    assert run.until()["output"] == "Done."
    assert ((ws.root / "log").read_text(), len(script.requests)) == ("once\n", 2)
    assert stack.child("worker") == worker


@pytest.mark.one_database
def test_a_wait_for_approval_holds_up_no_one_and_outlasts_a_restart(lab, stack, api, ws, model):
    waiting, held = run_of(ws, model.script(ONCE, "Done.")), Held("Late.")
    shown = waiting.until("awaiting_approval")["pending"]
    busy = run_of(ws, model.script(held))
    held.reached()
    stack.stop()
    held.release.set()
    stack.start()
    api.base_url = stack.url
    assert busy.until()["output"] == "Late."
    assert waiting.get()["pending"] == shown
    waiting.approve()
    waiting.until()
    assert (ws.root / "log").read_text() == "once\n"


@pytest.mark.one_database
def test_one_tenant_cannot_hold_a_whole_worker(ws, stranger, model):
    held = Held("Late.")
    first = run_of(ws, model.script(held))
    held.reached()
    second = run_of(ws, model.script("Next."))
    run_of(stranger.workspace(), model.script("Theirs.")).until()
    assert second.get()["status"] == "queued"
    held.release.set()
    assert (first.until()["output"], second.until()["output"]) == ("Late.", "Next.")
