"""Content that is still on its way out after its request was checked."""

import time
from collections.abc import Iterable, Iterator

from app.errors import Conflict
from app.workspaces import registry
from app.workspaces.workspace import Workspace

RECHECK_SECONDS = 1


def while_allowed(workspace: Workspace, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Raises once the key or the workspace is revoked, or what may leave it has changed."""
    checked = time.monotonic()
    for chunk in chunks:
        if time.monotonic() > checked + RECHECK_SECONDS:
            now = registry.afresh(workspace)
            if (now.dlp_mode, now.allow_subpaths) != (workspace.dlp_mode, workspace.allow_subpaths):
                raise Conflict("The workspace's policy changed during the download. Try again.")
            checked = time.monotonic()
        yield chunk
