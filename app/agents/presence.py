"""Which workers are alive. DBOS alone gives a worker's runs to no one but its namesake."""

from collections import Counter
from collections.abc import Callable

from sqlalchemy import delete, insert, select, update

from app import db
from app.agents.models import Worker
from app.models import new_id

MISSED_BEATS = 5
_LEFT = -1


class Presence:
    """Silence is counted in our own beats: no clock matters, and an outage condemns no one."""

    def __init__(self) -> None:
        self.id = new_id()
        self._unchanged: Counter[tuple[str, int]] = Counter()

    def beat(self) -> None:
        if not db.write(None, update(Worker).filter_by(id=self.id).values(beat=Worker.beat + 1)):
            db.write(None, insert(Worker), {"id": self.id, "beat": 0})

    def leave(self) -> None:
        db.write(None, update(Worker).filter_by(id=self.id).values(beat=_LEFT))

    def bury_the_dead(self, take_over: Callable[[str], None]) -> None:
        """Call this once after each beat."""
        others = [tuple(row) for row in db.read(None, select(Worker).where(Worker.id != self.id))]
        self._unchanged = Counter({other: self._unchanged[other] + 1 for other in others})
        for (worker_id, beat), times in self._unchanged.items():
            if beat != _LEFT and times <= MISSED_BEATS:
                continue
            # One of us wins this write. Should the winner die too, the row falls silent again.
            claim = update(Worker).filter_by(id=worker_id, beat=beat).values(beat=beat + 1)
            if db.write(None, claim):
                take_over(worker_id)
                db.write(None, delete(Worker).filter_by(id=worker_id, beat=beat + 1))
