"""The hosts that a workspace's commands may reach."""

from app.errors import Forbidden


def checked(hosts: list[str]) -> list[str]:
    if hosts:
        raise Forbidden("The operator allows no hosts.", "host_not_allowed")
    return hosts
