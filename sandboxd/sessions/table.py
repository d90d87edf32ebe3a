"""The sessions of this sandboxd."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sandboxd.admission import Site
from sandboxd.backends.cell import Cell
from sandboxd.config import Config
from sandboxd.disk import DiskGuard
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.sessions import SessionName
from sandboxd.quota import Quota
from sandboxd.sessions.session import Session

# A running command's output takes up to 6 MiB of sandboxd's own memory, which no cgroup counts.
_COMMANDS_PER_SESSION = 8


class SessionTable:
    def __init__(self, config: Config, create: Callable[[Site], Cell], disk: DiskGuard) -> None:
        self.quota = Quota(config.tenant_sessions, "sessions")
        self._running = Quota(config.tenant_sessions * _COMMANDS_PER_SESSION, "session commands")
        self._idle_seconds = config.session_idle_seconds
        self._create, self._disk = create, disk
        self._sessions: dict[tuple[str, str], Session] = {}

    def all(self) -> list[Session]:
        return list(self._sessions.values())

    def open(self, name: SessionName, owner: str, site: Site) -> None:
        self._disk.check(site)
        self.quota.acquire(name.tenant)
        try:
            session = Session(name, owner, self._create(site), self._running)
        except BaseException:
            self.quota.release(name.tenant)
            raise
        self._disk.watch(session.cell)
        if self._sessions.setdefault((name.tenant, name.session), session) is not session:
            self._end(session, "its id was taken")
            raise Refused("conflict", "A session with that id exists.")

    def find(self, name: SessionName) -> Session:
        session = self._sessions.get((name.tenant, name.session))
        if not session or session.name.workspace != name.workspace:
            raise Refused("not_found", "No such session.")
        if session.name.stamp != name.stamp:
            raise Refused("conflict", "The workspace's policy has changed. Open a new session.")
        session.touch()
        return session

    def end_if_moved(self, session: Session) -> None:
        """Its commands would go on changing a folder that is no longer the workspace's."""
        if not session.cell.site.in_place():
            self._end(session, "one of its folders was moved, removed or replaced")

    def forget(self, tenant: str, session_id: str) -> None:
        if session := self._sessions.get((tenant, session_id)):
            self._end(session, "it was closed")
            self._sessions.pop((tenant, session_id), None)

    def sweep(self) -> None:
        """One that ends here stays listed, with its reason, until a client closes it."""
        for session in self.all():
            if not session.lock.acquire(blocking=False):
                continue
            try:
                reason = not session.end_reason and session.reason_to_end(self._idle_seconds)
            finally:
                session.lock.release()
            if reason:
                full = self._disk.has_stopped(session.cell)
                self._end(session, "it was filling the disk" if full else reason)

    def close(self) -> None:
        with ThreadPoolExecutor(8) as closer:
            closer.map(lambda session: self._end(session, "sandboxd stopped"), self.all())

    def _end(self, session: Session, reason: str) -> None:
        self._disk.release(session.cell)
        if session.end(reason):
            self.quota.release(session.name.tenant)
