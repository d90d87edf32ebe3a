"""Many users at once."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from scripts.lab.processes import wait_for
from scripts.stress.caller import Failed
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig
from scripts.stress.user import User, Wrong

_USERS_PER_CONTAINER = 25


class Crowd:
    def __init__(self, rig: Rig, findings: Findings, clients: int, tenants: int, seed: int) -> None:
        self.findings = findings
        keys = [rig.caller().key for _ in range(tenants)]

        def user(number: int) -> User:
            container = rig.containers and number % _USERS_PER_CONTAINER == 0
            return User(rig, keys[number % tenants], seed * 10**6 + number, container)

        with ThreadPoolExecutor(8) as pool:
            self.users = list(pool.map(user, range(clients)))
        for one in self.users:
            strangers = [other.url for other in self.users if other.api.key != one.api.key]
            one.foreign_url = one.random.choice(strangers or [one.url])

    def attempt(self, operation: Callable[[], object], excused: Collection[int] = ()) -> bool:
        """Whether it worked. `excused` are the statuses with which it may fail."""
        try:
            operation()
        except Failed as failure:
            self.findings.count(f"failed with {failure.status or 'no answer'}")
            self.findings.expect(failure.status in excused, str(failure))
            return False
        except (Wrong, LookupError, ValueError, TimeoutError) as error:
            self.findings.fault(f"{operation.__name__}: {error!r}")
            return False
        self.findings.count("operations")
        return True

    def everything_once(self, excused: Collection[int] = ()) -> None:
        def each(user: User) -> None:
            for operation in user.operations():
                self.attempt(operation, excused)

        self._for_all(each)

    @contextmanager
    def at_work(self, excused: Collection[int] = ()) -> Iterator[None]:
        stop = threading.Event()

        def work(user: User) -> None:
            while not stop.is_set():
                if not self.attempt(user.choose(), excused):
                    stop.wait(0.1)

        with ThreadPoolExecutor(len(self.users)) as pool:
            working = pool.map(work, self.users)
            try:
                yield
            finally:
                stop.set()
            list(working)

    def settle(self, runs_may_fail: bool = False) -> None:
        """Waits for the runs, ends the sessions and checks all that was acknowledged."""

        def runs(user: User) -> None:
            for run in wait_for(user.ended_runs, 300, 0.25) if user.runs else []:
                self.findings.count(f"runs {run['status']}")
                right = run["output"] == user.runs.pop(run["run_id"])
                excused = runs_may_fail and run["status"] == "failed"
                self.findings.expect(right or excused, f"a run: {run['status']} {run['error']}")

        def each(user: User) -> None:
            for step in (lambda: runs(user), user.end_sessions, user.verify):
                self.attempt(step)

        self._for_all(each)

    def _for_all(self, work: Callable[[User], None]) -> None:
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(work, self.users))
