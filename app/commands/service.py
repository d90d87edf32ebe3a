"""Running a command in a workspace."""

import os
from typing import Any, Literal

from app import sandbox
from app.audit.actions import Action
from app.commands.schemas import MODEL_OUTPUT_BYTES
from app.dlp.service import OutputFilter, combined, labels
from app.errors import Invalid, InvalidPath
from app.files import beneath, names
from app.tools.tool import Call
from app.workspaces.changes import begin_change
from app.workspaces.workspace import Workspace
from sandboxd.protocol.commands import (
    MAX_OUTPUT_BYTES,
    MAX_TIMEOUT,
    Command,
    Exec,
    Result,
)

_DEFAULT_TIMEOUT = 30


def run(
    call: Call, text: str, language: Literal["shell", "python"], **options: Any
) -> dict[str, Any]:
    workspace = call.workspace
    command = checked_command(call, text, MAX_TIMEOUT, **options)
    command.language = language
    # The text itself stays out of the log: commands hold secrets.
    begin_change(workspace, Action.COMMAND_RUN, language=language, characters=len(text))
    result = sandbox.call(Exec(workspace.policy, command), Result, command.timeout, call.cancelled)
    return presented(workspace, result)


def checked_command(
    call: Call,
    text: str,
    longest: float,
    timeout: float | None = None,
    stdin: str | None = None,
    env: dict[str, str] | None = None,
    directory: str | None = None,
    max_output_bytes: int | None = None,
) -> Command:
    workspace = call.workspace
    workspace.require_execution()
    if any("\0" in part for part in (text, *(env or {}).values())):
        raise Invalid("A command and its variables cannot hold a NUL character. Use stdin.")
    if max_output_bytes is None:
        max_output_bytes = MODEL_OUTPUT_BYTES if call.for_model else MAX_OUTPUT_BYTES
    return Command(
        text,
        stdin=None if stdin is None else stdin.encode(),
        env=env or {},
        # Opening the root also makes the allowed subpaths, which the cell then mounts.
        directory=_directory(workspace, directory or "")
        if directory or workspace.allow_subpaths
        else "",
        timeout=min(max(_DEFAULT_TIMEOUT if timeout is None else timeout, 1), longest),
        max_output_bytes=min(max_output_bytes, MAX_OUTPUT_BYTES),
        whole_lines=workspace.dlp_mode == "deny",
    )


def presented(workspace: Workspace, result: Result) -> dict[str, Any]:
    out, err = OutputFilter(workspace), OutputFilter(workspace)
    return {
        "status": result.status,
        "exit_code": result.exit_code,
        "stdout": out.whole(result.stdout.decode(errors="replace")),
        "stderr": err.whole(result.stderr.decode(errors="replace")),
        "stdout_truncated": result.stdout_truncated,
        "stderr_truncated": result.stderr_truncated,
        "duration_ms": result.duration_ms,
        **sensitivity(out, err),
    }


def sensitivity(out: OutputFilter, err: OutputFilter) -> dict[str, Any]:
    """The result's field for what DLP found in both streams, where it is on."""
    return labels(combined(out.sensitivity, err.sensitivity))


def _directory(workspace: Workspace, given: str) -> str:
    path = names.browsable(workspace, given)
    if names.shown(path) != path:
        raise InvalidPath("directory: Its name is not UTF-8. Use `cd` in the command.")
    with workspace.open_root() as root, beneath.explained(root, path):
        os.close(beneath.open_folder(root, path))
    return path
