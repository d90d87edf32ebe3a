"""Reaching a server: directly, or through the company's own proxy."""

import socket
from base64 import b64encode
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from msgspec import Struct, field

from sandboxd.egress.rules import Failure, Rules
from sandboxd.egress.wire import Headers
from sandboxd.host import ConfigurationError, host_list
from sandboxd.protocol.hosts import Pattern

_CONNECT_SECONDS = 15
_NEXT_ADDRESS_SECONDS = 3


class UpstreamSettings(Struct):
    url: str = field(name="PADDOCK_UPSTREAM_PROXY", default="")
    bypass: str = field(name="PADDOCK_UPSTREAM_BYPASS", default="")


class Upstream(NamedTuple):
    address: tuple[str, int]
    credentials: Headers
    bypass: tuple[Pattern, ...]

    @classmethod
    def configured(cls, given: UpstreamSettings) -> "Upstream | None":
        if not given.url:
            return None
        with suppress(ValueError):
            url = urlsplit(given.url)
            if url.scheme == "http" and url.hostname and url.path in ("", "/"):
                secret = b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}"))
                return cls(
                    (url.hostname, url.port or 80),
                    [(b"Proxy-Authorization", b"Basic " + secret)] if url.username else [],
                    host_list("PADDOCK_UPSTREAM_BYPASS", given.bypass),
                )
        raise ConfigurationError(
            "PADDOCK_UPSTREAM_PROXY must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "
            "with the user and password percent-encoded."
        )


def connect(target: Pattern, rules: Rules, upstream: Upstream | None) -> socket.socket:
    if upstream:
        return _connect_upstream(target, rules, upstream)
    try:
        # Resolved once: the address that was judged is the one that is used.
        *others, last = rules.usable(target, _resolve(target))
        for address in others:
            with suppress(OSError):
                return socket.create_connection((address, target.port), _NEXT_ADDRESS_SECONDS)
        return socket.create_connection((last, target.port), _CONNECT_SECONDS)
    except OSError as error:
        raise unreachable(str(target), error) from error


def _connect_upstream(target: Pattern, rules: Rules, upstream: Upstream) -> socket.socket:
    # It is told the name, by which it filters. Behind it, outside names often do not resolve.
    with suppress(socket.gaierror):
        for address in _resolve(target):
            rules.usable(target, [address])  # It may pick any of them.
    try:
        return socket.create_connection(upstream.address, _CONNECT_SECONDS)
    except OSError as error:
        raise unreachable("The operator's upstream proxy", error) from error


def unreachable(what: str, error: Exception) -> Failure:
    status = HTTPStatus.GATEWAY_TIMEOUT if isinstance(error, TimeoutError) else None
    cause = (error.strerror or str(error)) if isinstance(error, OSError) else "no valid HTTP came"
    return Failure(status or HTTPStatus.BAD_GATEWAY, f"{what} did not answer: {cause}.")


def _resolve(target: Pattern) -> list[str]:
    if not isinstance(target.host, str):
        return [target.bare]
    found = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
