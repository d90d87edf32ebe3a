"""Diffs and patches, and what DLP makes of them."""

import re
from typing import Any

from msgspec import structs

from app.dlp import service as dlp
from app.errors import Conflict, Invalid, TooLarge
from app.files.reading import Sensitivity, as_text
from app.git import service
from app.workspaces.workspace import Workspace
from sandboxd.protocol.git import MAX_DIFF_BYTES, Diff, ReadDiff

# What git adds to the files' own text: object ids, and a mark at the start of each line.
_NOT_CONTENT = re.compile(rb"\n(?:index .*|[-+ ])")
_BINARY_PATCH = b"\nGIT binary patch\n"


def text(workspace: Workspace, **sides: Any) -> dict[str, Any]:
    intent = _intent(**sides, max_bytes=min(workspace.max_read_bytes, MAX_DIFF_BYTES))
    diff = service.look(workspace, intent, Diff)
    data = diff.text[: diff.text.rfind(b"\n") + 1] if diff.truncated else diff.text
    body = as_text(data, _screen(workspace, intent, data))
    return {
        "diff": body.pop("content"),
        "truncated": diff.truncated,
        "nested_repositories": [service.shown_path(path) for path in diff.nested_repositories],
        **body,
    }


def patch(workspace: Workspace, **sides: Any) -> tuple[bytes, Sensitivity]:
    """All of it or a refusal: a part of a patch would apply, and lose the rest."""
    intent = _intent(**sides, patch=True)
    diff = service.look(workspace, intent, Diff)
    if diff.truncated:
        raise TooLarge(
            f"A patch holds at most {MAX_DIFF_BYTES} bytes. Take it in parts with `path`, or "
            "export an archive."
        )
    if diff.nested_repositories:
        raise Conflict(
            f"{service.shown_path(diff.nested_repositories[0])} is a repository of its own, whose "
            "files a patch cannot hold. Name it in .gitignore, or narrow the patch with `path`."
        )
    return diff.text, _screen(workspace, intent, diff.text)


def _intent(path: str = "", **given: Any) -> ReadDiff:
    intent = ReadDiff(path=service.raw_path(path), **given)
    if intent.staged and intent.commit:
        raise Invalid("Give `staged` or `commit`, not both.")
    return intent


def _screen(workspace: Workspace, intent: ReadDiff, shown: bytes) -> Sensitivity:
    """A diff is judged by the whole of each file in it, before and after.

    What is shown is judged too, since a command may rewrite a file between the two readings.
    """
    if workspace.dlp_mode == "off":
        return None
    found = _classify(workspace, shown + b"\0" * (_BINARY_PATCH in shown))
    entire = structs.replace(intent, whole=True, max_bytes=MAX_DIFF_BYTES)
    whole = service.look(workspace, entire, Diff)
    found = dlp.highest(found, _classify(workspace, whole.text))
    if whole.truncated and workspace.dlp_mode == "deny":
        raise TooLarge(
            f"DLP reads each changed file whole, and these hold over {MAX_DIFF_BYTES} bytes. "
            "Narrow the diff with `path`."
        )
    return found


def _classify(workspace: Workspace, diff: bytes) -> Sensitivity:
    return dlp.screen(workspace, _NOT_CONTENT.sub(b"\n", diff))
