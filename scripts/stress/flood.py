"""One tenant takes all that it can, while others work."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from scripts.stress.caller import Caller, Failed
from scripts.stress.crowd import Crowd
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig

# Each ends by itself, and the forks stop at a number, so that a host without cgroups survives too.
_COMMANDS = (
    "sleep 60",
    "while :; do :; done",
    "yes",
    "for n in $(seq 600); do sleep 60 & done; wait",
)
_COMMAND_SECONDS = 3


def run(rig: Rig, connections: int, seconds: float, seed: int) -> Findings:
    findings, stop, refused = Findings(), threading.Event(), threading.Event()
    others = Crowd(rig, findings, clients=2, tenants=2, seed=seed)
    flooder = rig.caller()
    workspace = flooder.new_workspace()
    sessions = [flooder.call("POST", f"{workspace}/sessions")["session_id"] for _ in _COMMANDS]

    def flood(number: int) -> None:
        kind = number // 2 % len(_COMMANDS)
        command = {"command": _COMMANDS[kind], "timeout": _COMMAND_SECONDS}
        commands = f"{workspace}/sessions/{sessions[kind]}/commands"
        with closing(Caller(flooder.url, flooder.key)) as api:

            def stream() -> None:
                started = api.call("POST", commands, wait=False, **command)
                api.raw("GET", f"{commands}/{started['command_id']}/output")

            def one_shot() -> None:
                api.call("POST", f"{workspace}/tools/shell_exec", **command)

            while not stop.is_set():
                attempt(stream if number % 2 else one_shot)

    def attempt(work: Callable[[], None]) -> None:
        try:
            work()
            findings.count("the flooder's requests served")
        except Failed as failure:
            findings.count(f"the flooder's requests refused with {failure.status}")
            findings.expect(400 <= failure.status < 500, f"the flooder: {failure}")
            refused.set()
            stop.wait(0.25)

    with ThreadPoolExecutor(connections) as pool:
        flooding = pool.map(flood, range(connections))
        try:
            findings.expect(refused.wait(60), "the flooder met no limit")
            _work_beside(others, seconds)
        finally:
            stop.set()
        list(flooding)
    for session in sessions:
        with suppress(Failed):
            flooder.call("DELETE", f"{workspace}/sessions/{session}")
    others.settle()
    rig.come_to_rest(findings)
    rig.check_log(findings)
    return findings


def _work_beside(others: Crowd, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    taken: list[float] = []
    while (began := time.monotonic()) < deadline:
        others.attempt(others.users[len(taken) % 2].command)
        taken.append(round(time.monotonic() - began, 3))
    taken.sort()
    figure = (taken[len(taken) // 2], taken[-1])
    others.findings.figures["seconds for another tenant's command (median, worst)"] = figure
