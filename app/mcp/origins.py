"""Which web pages may call MCP. Programs send no Origin, and are not affected."""

from functools import cache
from urllib.parse import urlsplit

from msgspec import Struct, field
from werkzeug import Request

from app.errors import Forbidden
from sandboxd.host import from_environment

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Settings(Struct, frozen=True):
    origins: str = field(name="PADDOCK_MCP_ORIGINS", default="")


@cache
def _listed() -> set[str]:
    listed = from_environment(Settings).origins.lower().split(",")
    return {origin.strip().rstrip("/") for origin in listed} - {""}


def check(request: Request) -> None:
    origin = request.headers.get("Origin")
    if origin is None or origin.lower() in _listed():
        return
    # Matching Host is not enough: after DNS rebinding, a stranger's page does that too.
    if origin == request.host_url.rstrip("/") and urlsplit(origin).hostname in _LOOPBACK:
        return
    raise Forbidden(
        f"Pages from {origin[:200]!r} may not call MCP. The operator can list that origin in "
        "PADDOCK_MCP_ORIGINS.",
        "origin_forbidden",
    )
