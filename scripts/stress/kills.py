"""kill -9 of each process in turn, at random moments of the mixed load."""

import random
import time
from contextlib import suppress

import psutil

from scripts.lab.processes import wait_for
from scripts.stress.caller import NO_ANSWER
from scripts.stress.crowd import Crowd
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig

# A session dies with sandboxd: 404 and 409 say so, and 429 follows from those left open.
_EXCUSED = (NO_ANSWER, 404, 409, 429, 503)
_CHILDREN = {
    "sandboxd": "sandboxd",
    "the agent worker": "worker",
    "gunicorn's master": "gunicorn",
    "gunicorn's worker": "gunicorn",
}


def run(rig: Rig, clients: int, kills: int, seed: int, gap: float = 2) -> Findings:
    findings, chance = Findings(), random.Random(seed)
    crowd = Crowd(rig, findings, clients, max(2, clients // 2), seed)
    names = [*_CHILDREN, *(["PostgreSQL"] if rig.database == "postgresql" else [])]
    victims = (names * kills)[:kills]
    chance.shuffle(victims)
    with crowd.at_work(_EXCUSED):
        for victim in victims:
            time.sleep(chance.uniform(0, gap))
            _kill(rig, victim)
            findings.count(f"kills of {victim}")
            wait_for(rig.ready, 120, 0.1)
    crowd.settle(runs_may_fail=True)
    crowd.everything_once()
    crowd.settle()
    rig.come_to_rest(findings)
    return findings


def _kill(rig: Rig, victim: str) -> None:
    if victim == "PostgreSQL":
        rig.lab.postgres.kill()
        rig.lab.postgres.recover()
        return
    process = wait_for(lambda: _find(rig, victim))
    process.kill()
    # Until its successor is there, the old service may still answer that it is ready.
    wait_for(lambda: _find(rig, victim) not in (None, process))


def _find(rig: Rig, victim: str) -> psutil.Process | None:
    with suppress(OSError, psutil.Error, IndexError):
        if pid := rig.stack.child(_CHILDREN[victim]):
            process = psutil.Process(pid)
            return process.children()[0] if victim == "gunicorn's worker" else process
    return None
