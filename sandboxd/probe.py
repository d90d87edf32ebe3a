"""Finding out what this host can confine, by trying it."""

from contextlib import closing

from sandboxd.admission import Site
from sandboxd.backends.cell import CellLost
from sandboxd.daemon import Peer
from sandboxd.protocol.commands import Abilities, Folder, Isolation, Policy, Probe
from sandboxd.protocol.frames import Refused


def probe(peer: Peer, request: Probe) -> Abilities:
    daemon = peer.daemon
    return Abilities(
        landlock_abi=daemon.native.landlock_abi,
        cgroups=daemon.native.cgroups.version,
        native_fault=_fault(peer, "native") if request.native else None,
        container_fault=_fault(peer, "container") if request.containers else None,
        idle_cells=len(daemon.pool),
        running_commands=len(daemon.commands),
        sessions=len(daemon.sessions.quota),
    )


def _fault(peer: Peer, isolation: Isolation) -> str | None:
    """Starts a shell in a cell that is shown no folder at all."""
    site = Site(
        Policy("probe", "probe", isolation, "ro"), peer.account, Folder("", ""), (), (), None
    )
    try:
        with closing(peer.daemon.create_cell(site, lasting=False)) as cell:
            cell.take_shell().close()
    except Refused as refused:
        return refused.refusal.message
    except CellLost:
        return "No shell starts in the sandbox."
    return None
