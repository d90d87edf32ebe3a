"""Finding out what this host can confine, by trying it."""

from collections.abc import Callable

from sandboxd.admission import Site
from sandboxd.daemon import Peer
from sandboxd.protocol.commands import Abilities, Folder, Policy, Probe
from sandboxd.protocol.frames import Refused


def probe(peer: Peer, request: Probe) -> Abilities:
    daemon = peer.daemon
    # A cell that is shown no folder at all.
    empty = Site(
        Policy("probe", "probe", "native", "ro"), peer.account, Folder("", ""), (), (), None
    )
    return Abilities(
        landlock_abi=daemon.native.landlock_abi,
        cgroups=daemon.native.cgroups.version,
        native_fault=_fault(lambda: daemon.native.create(empty, lasting=False).close())
        if request.native
        else None,
        container_fault=None,
        idle_cells=len(daemon.pool),
        running_commands=len(daemon.commands),
        sessions=len(daemon.sessions.quota),
    )


def _fault(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except Refused as refused:
        return refused.refusal.message
    return None
