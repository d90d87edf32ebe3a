"""Editing a file, and telling a model why an edit failed."""

from itertools import islice, zip_longest
from typing import Any

from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import Conflict, Invalid
from app.files import names, reading, writing
from app.files.replacing import Text, nearest, places
from app.workspaces.workspace import Workspace

_SHOWN_BYTES = 2000
_SHOWN_PLACES = 10


def edit(
    workspace: Workspace, given: str, old_text: str, new_text: str, replace_all: bool = False
) -> dict[str, Any]:
    if not old_text:
        raise Invalid("old_text: Cannot be empty. To make a file, use file_write.")
    result: dict[str, Any] = {}

    def change(data: bytes) -> bytes:
        # First, since whether an edit matches tells what a file holds.
        sensitivity = dlp.screen(workspace, data)
        text, subject = Text(data), names.quoted(names.plain(given))
        old, new = text.flattened(old_text.encode()), new_text.encode()
        first, count = text.flat.find(old), text.flat.count(old)
        if not count:
            raise _no_match(workspace, subject, text.flat, old, sensitivity)
        if not replace_all and text.flat.find(old, first + 1) >= 0:
            raise _several_matches(subject, text.flat, old, count)
        if not new.isascii() and not reading.is_utf8(data):
            raise Conflict(
                f"{reading.NOT_UTF8} Text beyond ASCII would mix two encodings in it.", "not_utf8"
            )
        # Before the result is built: it could be the product of two large inputs.
        writing.require_fits(
            workspace, len(text.flat) + count * (len(text.flattened(new)) - len(old))
        )
        result.update(replacements=count, line=text.flat.count(b"\n", 0, first) + 1)
        return text.replaced(old, new)

    written = writing.rewrite(workspace, given, change)
    return {"path": written.path, "size": written.size, **result}


def _several_matches(subject: str, flat: bytes, old: bytes, count: int) -> Conflict:
    lines = [line + 1 for _, line in islice(places(flat, old, 1), _SHOWN_PLACES)]
    listed = ", ".join(map(str, dict.fromkeys(lines))) + (", …" if count > len(lines) else "")
    return Conflict(
        f"old_text matches {max(count, len(lines))} places in {subject} (line {listed}). Add "
        "nearby lines to old_text until it matches one, or set replace_all.",
        "several_matches",
        {"lines": lines},
    )


def _no_match(
    workspace: Workspace, subject: str, flat: bytes, old: bytes, sensitivity: reading.Sensitivity
) -> Conflict:
    message = f"old_text is not in {subject}."
    if b"\0" in flat or not reading.is_utf8(flat):
        message += f" {reading.NOT_UTF8} What is stored otherwise than in UTF-8 cannot match."
    line = nearest(flat, old) if Scope.READ in workspace.caller.scopes else None
    if line is None:
        return Conflict(f"{message} Read the file, and copy the text exactly.", "no_match")
    wanted = old.removesuffix(b"\n").split(b"\n")
    found = flat.split(b"\n", line + len(wanted))[line : line + len(wanted)]
    window = b"\n".join(found)
    message += f" The nearest match starts at line {line + 1}"
    if _without_spaces(window) == _without_spaces(old):
        message += " and differs only in white space"
    elif len(wanted) > 1:
        same = next((n for n, (a, b) in enumerate(zip_longest(found, wanted)) if a != b and n), 0)
        message += f" and first differs at line {line + 1 + same * found[0].endswith(wanted[0])}"
    shown = window[: min(_SHOWN_BYTES, workspace.max_read_bytes)]
    cut = "" if shown == window else " (its start)"
    text = shown.decode("utf-8-sig", "replace")
    return Conflict(
        f"{message}. Copy from the file's own text{cut}:\n{text}",
        "no_match",
        {"line": line + 1, **dlp.labels(sensitivity)},
    )


def _without_spaces(text: bytes) -> str:
    return "".join(text.decode("utf-8-sig", "replace").split())
