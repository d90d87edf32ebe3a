"""A caller's paths on the way in, and the file system's names on the way out.

Between the two a path is plain and relative, as `os.fsdecode` spells it; the root is "".
"""

import os
import re

from app.errors import Forbidden, InvalidPath
from app.workspaces.workspace import Workspace
from sandboxd import paths

MAX_PATH_BYTES = 4095
MAX_NAME_BYTES = 255

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:|\\")
# JSON cannot carry a byte that is not UTF-8, so it travels as U+FFFD and two hex digits. A real
# U+FFFD that would read as such an escape is escaped too: every name has a spelling of its own.
_ESCAPE = re.compile("\ufffd([89a-f][0-9a-f])".encode())
_NEEDS_ESCAPE = re.compile("[\udc80-\udcff]|\ufffd(?=[89a-f][0-9a-f])")


def shown(path: str) -> str:
    """A path as callers see it. `plain` turns it back."""
    if path.isascii():
        return path
    return _NEEDS_ESCAPE.sub(lambda m: "".join(f"\ufffd{b:x}" for b in os.fsencode(m[0])), path)


def quoted(path: str) -> str:
    """For a message."""
    return f"`{shown(path)}`" if path else "The workspace's root"


def plain(given: str) -> str:
    """The shortest spelling of a caller's path. This looks at no policy and at no file."""
    if len(given) > 3 * MAX_PATH_BYTES:
        raise _length_refusal()
    if "\0" in given:
        raise InvalidPath("A path cannot hold a NUL character.")
    if given.startswith("/") or _WINDOWS_ROOT.match(given):
        inside = given.partition(f"{paths.WORKSPACE}/")[2] or "src/main.py"
        raise InvalidPath(
            f"{quoted(given)} is absolute or names a drive. Give a path relative to the "
            f"workspace's root, such as {quoted(inside)}."
        )
    if ".." in given.replace("\\", "/").split("/"):
        raise InvalidPath(f"{quoted(given)} holds `..`. Give the path from the workspace's root.")
    raw = _ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()), os.fsencode(given))
    if too_long(path := os.fsdecode(raw)):
        raise _length_refusal()
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def too_long(path: str) -> bool:
    if len(path) <= MAX_NAME_BYTES and path.isascii():
        return False
    raw = os.fsencode(path)
    return len(raw) > MAX_PATH_BYTES or max(map(len, raw.split(b"/"))) > MAX_NAME_BYTES


def checked(workspace: Workspace, given: str) -> str:
    """A path that `allow_subpaths` admits."""
    path = plain(given)
    if not workspace.admits(path):
        raise _outside(workspace, path)
    return path


def browsable(workspace: Workspace, given: str) -> str:
    """A path that is admitted, or a folder on the way to one that is."""
    path = plain(given)
    if not (workspace.admits(path) or leads_in(workspace, path)):
        raise _outside(workspace, path)
    return path


def changeable(workspace: Workspace, given: str) -> str:
    """A path that is admitted, and that is no part of a repository's own data."""
    path = checked(workspace, given)
    # Git runs what its hooks and configuration name, also for a person outside any cell.
    if ".git" in path.lower().split("/"):
        raise Forbidden(
            f"{quoted(path)} is part of `.git`, which only git itself and an import may change.",
            "git_folder_forbidden",
        )
    return path


def leads_in(workspace: Workspace, folder: str) -> bool:
    """Whether an allowed subpath is `folder` or lies in it."""
    return not folder or any(paths.within(p, folder) for p in workspace.allow_subpaths)


def _outside(workspace: Workspace, path: str) -> Forbidden:
    allowed = ", ".join(workspace.allow_subpaths)
    message = f"{quoted(path)} lies outside allow_subpaths. Use a path in: {allowed}."
    return Forbidden(message, "subpath_forbidden")


def _length_refusal() -> InvalidPath:
    return InvalidPath(
        f"A path holds at most {MAX_PATH_BYTES} bytes, and each name in it {MAX_NAME_BYTES}."
    )
