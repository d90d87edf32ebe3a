"""From an intent to the git that carries it out."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sandboxd import paths
from sandboxd.daemon import Peer
from sandboxd.git import changes, diff, history, repository, status
from sandboxd.git.runner import Runner
from sandboxd.protocol import git as protocol
from sandboxd.protocol.frames import Message, Refused
from sandboxd.protocol.git import Git, Init, Intent, Reading, ReadStatus, Status

# An intent that has no answer of its own is answered by the status after it.
_INTENTS: dict[type[Intent], Callable[[Runner, Any], Message | None]] = {
    protocol.ReadLog: history.read,
    protocol.ReadDiff: diff.read,
    protocol.Stage: changes.stage,
    protocol.Unstage: changes.unstage,
    protocol.Discard: changes.discard,
    protocol.Commit: changes.commit,
    protocol.Switch: changes.switch,
}


def run(peer: Peer, request: Git) -> Message:
    _check(request)
    intent, cells = request.intent, peer.daemon.git
    with peer.daemon.commands.slot(request.policy.tenant):
        site = peer.admit(request.policy)
        deadline = time.monotonic() + peer.daemon.config.git_seconds
        cancel = peer.connection.fileno()
        runner = partial(cells.runner, site, deadline=deadline, cancel=cancel)
        if not repository.exists(site):
            if isinstance(intent, ReadStatus):
                return Status(repository=False)
            if not isinstance(intent, Init):
                raise Refused(
                    "conflict", "This workspace has no Git repository. git/init makes one."
                )
            with runner("rw", None) as git:
                changes.init(git)

        settings = cells.settings(site, deadline, cancel)
        with runner("ro" if isinstance(intent, Reading) else "rw", settings) as git:
            if (act := _INTENTS.get(type(intent))) and (answer := act(git, intent)):
                return answer
            now = status.read(git)
        now.operation = repository.operation(site)
        return now


def _check(request: Git) -> None:
    policy, intent = request.policy, request.intent
    if policy.allow_subpaths:
        raise Refused("invalid_request", "A repository would show more than allow_subpaths does.")
    if policy.mount_mode == "ro" and not isinstance(intent, Reading):
        raise Refused("invalid_request", "A read-only workspace's repository cannot be changed.")
    for path in getattr(intent, "paths", [getattr(intent, "path", b"")]):
        if path and not paths.is_plain(path.decode(errors="replace")):
            raise Refused("invalid_request", "A path is not plain.")
