"""The request by which the proxy comes to serve cells."""

from sandboxd.daemon import Peer
from sandboxd.protocol.egress import OfferProxy
from sandboxd.protocol.frames import Done


def serve_proxy(peer: Peer, request: OfferProxy) -> Done:
    peer.daemon.native.handover.serve(peer.connection)
    return Done()
