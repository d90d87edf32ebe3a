"""Checking the host folders that an admin names."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from app import db, sandbox
from app.auth.caller import Caller
from app.config import settings
from app.errors import Forbidden, Invalid, Unavailable
from app.fields import is_plain
from app.tenants import roots
from sandboxd import paths
from sandboxd.protocol.commands import Abilities, Folder, Probe

# From this Landlock ABI on, a native cell cannot connect to a socket that the host made.
_SOCKETS_CLOSED_ABI = 9
_MAX_SCANNED = 2_000_000


def resolve(caller: Caller, field: str, given: str, root: str | None = None) -> Folder:
    """A workspace's root, or with `root` one of its read-only folders."""
    if not os.path.isabs(given):
        raise Invalid(f"{field}: Must be an absolute path.")
    path, allowed = os.path.realpath(given), roots.everyones()
    fault = settings().read_only_fault(path, root) if root else settings().root_fault(path)
    if fault:
        raise Invalid(f"{field}: {given} {fault}. Choose a narrower or another folder.")
    # Before looking at it: whether it exists is the other tenant's secret.
    if any(paths.within(path, r.path) for r in allowed if r.tenant_id != caller.tenant_id):
        require_allowed(caller, [path], allowed)
    unusable = Invalid(f"{field}: {given} is not a directory that exists and the service can use.")
    if not os.access(path, os.R_OK | os.X_OK):
        raise unusable
    try:
        folder = Folder(path, paths.identity_at(path))
    except OSError as error:
        raise unusable from error
    require_allowed(caller, [path], allowed)
    if len(path) > 1024 or not is_plain(path):
        raise Invalid(
            f"{field}: With links resolved, the path must be UTF-8, at most 1024 characters long "
            "and free of control characters. Rename the folder."
        )
    return folder


def require_allowed(caller: Caller, folders: Iterable[str], allowed: Sequence[db.Row]) -> None:
    own = [root.path for root in allowed if root.tenant_id == caller.tenant_id]
    if not all(any(paths.within(folder, root) for root in own) for folder in folders):
        raise Forbidden(
            "That folder lies under no root that this tenant may attach from. The operator can "
            "allow one with `paddock tenants allow-root TENANT PATH`.",
            "root_not_allowed",
        )


def refuse_sockets(folders: Iterable[str], isolation: str) -> None:
    """A Unix socket can be connected to even through a read-only mount."""
    with suppress(Unavailable):
        abi = sandbox.call(Probe(), Abilities).landlock_abi if isolation == "native" else 0
        if abi >= _SOCKETS_CLOSED_ABI:
            return
    pending, seen = list(folders), 0
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if (seen := seen + 1) > _MAX_SCANNED:
                    raise Invalid(f"Over {_MAX_SCANNED} entries to check for sockets. Attach less.")
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif not entry.is_file(follow_symlinks=False) and _is_socket(entry):
                    raise Invalid(
                        f"{entry.path!r} is a Unix socket, through which a command could reach a "
                        "process of the host. Remove it, or attach another folder."
                    )


def _is_socket(entry: os.DirEntry[str]) -> bool:
    try:
        return stat.S_ISSOCK(entry.stat(follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return False
