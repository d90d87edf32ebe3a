"""From the fields that an admin sends to the columns that are stored."""

import posixpath
from pathlib import PureWindowsPath
from typing import Any

from app.auth.caller import Caller
from app.errors import Invalid
from app.workspaces import host_folders, hosts
from app.workspaces.workspace import DEFAULT_BYTE_LIMIT
from sandboxd import paths

# What an absent, null or empty field means.
DEFAULTS: dict[str, Any] = {
    "mount_mode": "rw",
    "allow_subpaths": [],
    "read_only_folders": [],
    "container_target": paths.WORKSPACE,
    "dlp_mode": "off",
    "max_read_bytes": DEFAULT_BYTE_LIMIT,
    "allowed_hosts": [],
    "auto_snapshot": None,
}


def columns(
    caller: Caller, root: str, given: dict[str, Any], defaults: dict[str, Any], isolation: str
) -> dict[str, Any]:
    """The checked value of each field that is given. `isolation` is the one in force so far."""
    values = {
        name: value if value or value is False else defaults[name] for name, value in given.items()
    }
    # Before the operator's list is asked: no change to that would let a container have hosts.
    check_together(defaults | {"isolation": isolation} | values)
    checks = {
        "allow_subpaths": lambda listed: list(dict.fromkeys(map(_subpath, listed))),
        "read_only_folders": lambda listed: _read_only_folders(caller, root, listed),
        "container_target": _container_target,
        "allowed_hosts": hosts.checked,
    }
    return values | {name: check(values[name]) for name, check in checks.items() if name in values}


def check_together(values: dict[str, Any]) -> None:
    if values["isolation"] == "native":
        return
    if values["mount_mode"] == "write_no_delete":
        raise Invalid("mount_mode: write_no_delete needs native isolation, not a container.")
    if values["allowed_hosts"]:
        raise Invalid("allowed_hosts: Needs native isolation. A container has no network.")


def _subpath(given: str) -> str:
    path = posixpath.normpath(given)
    if PureWindowsPath(given).anchor or not paths.is_plain(path):
        raise Invalid(f"allow_subpaths: {given!r} is not a folder below the root, such as `src`.")
    return path


def _read_only_folders(caller: Caller, root: str, listed: list[str]) -> list[str]:
    resolved = (host_folders.resolve(caller, "read_only_folders", path, root) for path in listed)
    return list(dict.fromkeys(folder.path for folder in resolved))


def _container_target(given: str) -> str:
    target = posixpath.normpath(given)
    if fault := paths.container_target_fault(target):
        raise Invalid(f"container_target: It {fault}.")
    return target
