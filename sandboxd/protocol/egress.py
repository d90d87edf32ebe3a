"""Between sandboxd and the egress proxy."""

from msgspec import Struct

from sandboxd.protocol.frames import Message

ACCEPTED = b"+"  # No frame starts so.
MAX_PERMIT_BYTES = 300_000


class OfferProxy(Message):
    """Serve cells for as long as this connection lasts.

    Unless it is refused, the first answer is ACCEPTED with a socket, on which permits arrive.
    """


class Permit(Struct, frozen=True):
    """Comes with a listener on one cell's loopback, so whoever connects there is that cell.

    sandboxd shuts the listener down when the cell ends.
    """

    tenant: str
    workspace: str
    allowed_hosts: tuple[str, ...]
