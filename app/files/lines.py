"""Reading a file by its lines."""

import codecs
from typing import Any

import stringzilla

from app.errors import Invalid, TooLarge
from app.files import beneath, names, reading
from app.workspaces.workspace import Workspace

# The whole file is read, to count its lines.
LARGEST_FILE = 2**30


def read_lines(
    workspace: Workspace,
    given: str,
    start_line: int = 1,
    max_lines: int | None = None,
    max_bytes: int | None = None,
) -> dict[str, Any]:
    """As many whole lines as fit. Only a line that is too long by itself is cut."""
    room = min(max_bytes or workspace.max_read_bytes, workspace.max_read_bytes)
    with reading.opened(workspace, given) as (path, fd, size):
        if size > LARGEST_FILE:
            raise TooLarge(
                f"{names.quoted(path)} is over {LARGEST_FILE} bytes, too large to read by lines. "
                "Use grep_search, or a command such as `head`."
            )
        start, total = _survey(fd, size, start_line)
        data = beneath.read(fd, min(room, size - start), start)
        sensitivity = reading.screened(workspace, fd, size, data)
    if start_line > max(total, 1):
        raise Invalid(f"start_line: {names.quoted(path)} has only {total} lines.")
    if max_lines and max_lines < total and data.count(b"\n") >= max_lines:
        data = data[: _after_newline(data, max_lines)]
    result = {
        "path": names.shown(path),
        "total_lines": total,
        "truncated": start + len(data) < size,
    }
    notices = []
    if result["truncated"]:
        data = data[: data.rfind(b"\n") + 1] or data[: codecs.utf_8_decode(data, "replace")[1]]
        if not data.endswith(b"\n"):
            notices.append(
                f"Line {start_line} is cut at {room} bytes. A command can show the rest."
            )
        if (following := start_line + max(data.count(b"\n"), 1)) <= total:
            result["next_line"] = following
            notices.append(f"Go on with start_line={following}.")
    if total == 1 and b"\r" in data.rstrip():
        notices.append("Its lines end in CR alone, so they count as one.")
    result |= reading.as_text(data, sensitivity)
    if result["lossy"] or b"\0" in data:
        notices.append(f"{reading.NOT_UTF8} Writing this text back would damage it.")
    return result | ({"notice": " ".join(notices)} if notices else {})


def _survey(fd: int, size: int, line: int) -> tuple[int, int]:
    """Where a line starts, and how many lines there are."""
    start = 0 if line == 1 else size
    offset, newlines, chunk = 0, 0, b"\n"
    for chunk in beneath.chunks(fd, 0, size):
        here = stringzilla.count(chunk, b"\n")
        if newlines < line - 1 <= newlines + here:
            start = offset + _after_newline(chunk, line - 1 - newlines)
        offset, newlines = offset + len(chunk), newlines + here
    return start, newlines + (not chunk.endswith(b"\n"))


def _after_newline(data: bytes, number: int) -> int:
    return len(data) - len(data.split(b"\n", number)[-1])
