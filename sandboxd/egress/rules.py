"""Where a cell may connect. Nothing here touches the network."""

from contextlib import suppress
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from sandboxd.protocol import hosts
from sandboxd.protocol.hosts import Pattern

_LOOPBACK = (ip_network("127.0.0.1"), ip_network("::1"))
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# What `is_global` lets pass in some version of Python.
_ALSO_INTERNAL = {
    ip_network("168.63.129.16"): "Azure's platform address",
    ip_network("192.0.0.0/24"): "protocol assignments",
    ip_network("224.0.0.0/4"): "multicast",
    ip_network("2002::/16"): "6to4, which wraps any IPv4 address",
}


class Failure(Exception):
    """Answered to the cell. The message is one line of ASCII."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Denied(Failure):
    """A failure that is audited."""

    def __init__(self, target: Pattern, code: str, message: str) -> None:
        super().__init__(HTTPStatus.FORBIDDEN, message)
        self.target, self.code = target, code


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _ALSO_INTERNAL)


class Rules:
    """One workspace's list, within the operator's. The API checked that, and is not believed."""

    def __init__(self, operators: tuple[Pattern, ...], allowed_hosts: tuple[str, ...]) -> None:
        self._operators = operators
        self._own: list[Pattern] = []
        for text in allowed_hosts:
            with suppress(ValueError):  # It then allows nothing.
                self._own.append(hosts.parse(text))
        # The one name whose addresses no one else's DNS decides.
        local = [pattern.port for pattern in operators if pattern.host == "localhost"]
        self._internal = [*operators, *(Pattern(a, port) for port in local for a in _LOOPBACK)]

    def check_host(self, target: Pattern) -> None:
        remedy = "An admin can add it to the workspace's allowed_hosts"
        if not target.within(self._operators):
            remedy += ", once the operator has added it to PADDOCK_ALLOWED_HOSTS"
        elif target.within(self._own):
            return
        raise Denied(target, "host_not_allowed", f"{target} is not allowed. {remedy}.")

    def usable(self, target: Pattern, addresses: list[str]) -> list[str]:
        """Those of the target's addresses that may be used: at least one."""
        if kept := [address for address in addresses if self._admits(address, target.port)]:
            return kept
        raise Denied(
            target,
            "address_not_allowed",
            f"{target} has a loopback, private or link-local address. The operator can allow it by "
            "adding that address, as well as the name, to PADDOCK_ALLOWED_HOSTS.",
        )

    def _admits(self, text: str, port: int | None) -> bool:
        address = ip_address(text.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return is_public(address) or Pattern(ip_network(address), port).within(self._internal)
