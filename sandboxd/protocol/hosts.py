"""Host patterns, as the operator's list and a workspace's `allowed_hosts` spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

import idna

Network = IPv4Network | IPv6Network

_PARTS = re.compile(
    r"(?:\[(?P<v6>[^\]%]*:[^\]%]*)\]|(?P<host>[^:\[\]]+))(?::(?P<port>[0-9]{1,5}))?"
)
# A last label that is a number would be read as an address: 2130706433, 127.1, 0x7f.1.
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?![0-9]+\Z|0x[0-9a-f]*\Z)[a-z0-9_-]{1,63}")
_MAX_NAME = 253


class Pattern(NamedTuple):
    host: str | Network  # a name, `*.` and a domain, or addresses
    port: int | None  # None: any

    def __str__(self) -> str:
        text = f"[{self.bare}]" if isinstance(self.host, IPv6Network) else self.bare
        return f"{text}:{self.port}" if self.port else text

    @property
    def bare(self) -> str:
        """Without the port or brackets."""
        if isinstance(self.host, str) or self.host.num_addresses > 1:
            return str(self.host)
        return str(self.host.network_address)

    @property
    def is_one_host(self) -> bool:
        return "*" not in self.bare and "/" not in self.bare

    def covers(self, other: "Pattern") -> bool:
        """Whether this matches all that `other` does."""
        wide, narrow = self.host, other.host
        if self.port not in (None, other.port):
            return False
        if isinstance(wide, str) and isinstance(narrow, str):
            return narrow.endswith(wide[1:]) if wide.startswith("*.") else narrow == wide
        if isinstance(wide, str) or isinstance(narrow, str):
            return False
        return narrow.network_address in wide and narrow.broadcast_address in wide

    def within(self, patterns: Iterable["Pattern"]) -> bool:
        return any(pattern.covers(self) for pattern in patterns)


def parse(text: str) -> Pattern:
    """Raises ValueError, with a message for whoever wrote `text`."""
    if parts := _PARTS.fullmatch(text):
        port = int(parts["port"]) if parts["port"] else None
        if port is None or 0 < port < 2**16:
            with suppress(ValueError):
                return Pattern(ip_network(parts["v6"] or parts["host"]), port)
            with suppress(ValueError):
                return Pattern(_name(parts["host"] or ""), port)
    raise ValueError(
        f"{text[:80]!a} is not a host. Write pypi.org, *.example.com, 10.0.0.5, 10.0.0.0/24 or "
        "[fd00::5], with an optional :port, and no scheme or path."
    )


def parse_list(text: str) -> tuple[Pattern, ...]:
    return tuple(parse(entry.strip()) for entry in text.split(",") if entry.strip())


def _name(text: str) -> str:
    domain = text.removeprefix("*.")
    name = domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()
    name = name.removesuffix(".")
    if len(name) > _MAX_NAME or not _NAME.fullmatch(name):
        raise ValueError(text)
    return name if domain == text else f"*.{name}"
