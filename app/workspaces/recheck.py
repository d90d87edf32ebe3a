"""Content that is still on its way out after its request was checked."""

import time
from collections.abc import Iterable, Iterator

from app.auth import keys
from app.auth.caller import Caller
from app.errors import Conflict
from app.workspaces import registry
from app.workspaces.workspace import Workspace

RECHECK_SECONDS = 1


class Recheck:
    """Raises once the key or the workspace is revoked, or what may leave it has changed."""

    def __init__(self, caller: Caller, workspace: Workspace | None) -> None:
        self._caller, self.workspace = caller, workspace  # The workspace is as last seen.
        self._checked = time.monotonic()

    def when_due(self) -> None:
        if time.monotonic() > self._checked + RECHECK_SECONDS:
            self.now()

    def now(self) -> None:
        caller = keys.afresh(self._caller)
        if old := self.workspace:
            new = registry.lookup(caller, old.id)
            if (new.dlp_mode, new.allow_subpaths) != (old.dlp_mode, old.allow_subpaths):
                raise Conflict("The workspace's policy has changed, so no more is sent. Try again.")
            self.workspace = new
        self._checked = time.monotonic()


def while_allowed(workspace: Workspace, chunks: Iterable[bytes]) -> Iterator[bytes]:
    recheck = Recheck(workspace.caller, workspace)
    for chunk in chunks:
        recheck.when_due()
        yield chunk
