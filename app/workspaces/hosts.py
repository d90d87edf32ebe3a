"""The hosts that a workspace's commands may reach."""

from app.config import settings
from app.errors import Forbidden, Invalid
from sandboxd.protocol import hosts


def checked(listed: list[str]) -> list[str]:
    """Each in its one spelling, if all lie within the operator's list."""
    try:
        patterns = dict.fromkeys(map(hosts.parse, listed))
    except ValueError as error:
        raise Invalid(f"allowed_hosts: {error}") from error
    for pattern in patterns:
        if not pattern.within(settings().allowed_hosts):
            message = (
                f"allowed_hosts: {pattern} is not within the operator's list. "
                "The operator can add it to PADDOCK_ALLOWED_HOSTS."
            )
            raise Forbidden(message, "host_not_allowed")
    return list(map(str, patterns))
