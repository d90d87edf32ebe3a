from sandboxd.daemon import Peer
from sandboxd.protocol.frames import Message, Refused
from sandboxd.protocol.git import Git


def run(peer: Peer, request: Git) -> Message:
    raise Refused("invalid_request", "This sandboxd has no Git operations.")
