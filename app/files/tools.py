from typing import Any

from app.auth.caller import Scope
from app.errors import NotFound
from app.files import service
from app.files import tool_schemas as schemas
from app.files.schemas import PathSchema
from app.files.walk import SKIPPED
from app.tools.tool import Call, Tool

# What a model gets of a file unless it asks for a number of lines.
MODEL_READ_BYTES = 50_000

_SKIPS = f"It follows no link, and skips {', '.join(sorted(SKIPPED))} unless `path` names one."


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Models often send null for an argument that they mean to leave out."""
    return {name: value for name, value in arguments.items() if value is not None}


def _read(call: Call, path: str, **options: Any) -> dict[str, Any]:
    most = MODEL_READ_BYTES if call.for_model and not options.get("max_lines") else None
    try:
        return service.read_lines(call.workspace, path, max_bytes=most, **_given(options))
    except NotFound as error:
        error.message += " find_files finds a file by its name."
        raise


def _write(call: Call, path: str, content: str) -> dict[str, Any]:
    written = service.write(call.workspace, path, content.encode())
    return {"path": written.path, "size": written.size}


def _delete(call: Call, path: str, recursive: bool | None = None) -> dict[str, Any]:
    return {"path": service.delete(call.workspace, path, bool(recursive))}


TOOLS = [
    Tool(
        "file_read",
        "Read a text file. `content` is its exact text, without line numbers. If `truncated` is "
        "true there is more: call again with start_line set to `next_line`.",
        Scope.READ,
        schemas.FileReadSchema(),
        schemas.LinesSchema,
        _read,
        read_only=True,
    ),
    Tool(
        "file_write",
        "Make a text file, and any folders that it needs, or replace all that a file holds. To "
        "change a part of a file, use file_edit.",
        Scope.WRITE,
        schemas.FileWriteSchema(),
        schemas.WrittenSchema,
        _write,
    ),
    Tool(
        "file_edit",
        "Replace a piece of text in a file. old_text must match exactly, indentation included, "
        "and in one place only unless replace_all is true. Line ends follow the file's.",
        Scope.WRITE,
        schemas.FileEditSchema(),
        schemas.EditedSchema,
        lambda call, path, **arguments: service.edit(call.workspace, path, **_given(arguments)),
    ),
    Tool(
        "file_delete",
        "Delete a file, a link or an empty folder; with `recursive`, a folder and all in it.",
        Scope.WRITE,
        schemas.FileDeleteSchema(),
        PathSchema,
        _delete,
        removes=True,
    ),
    Tool(
        "find_files",
        f"List the files whose path matches a glob, sorted by path; `*` lists them all. {_SKIPS}",
        Scope.READ,
        schemas.FindFilesSchema(),
        schemas.FoundFilesSchema,
        lambda call, **arguments: service.find_files(call.workspace, **_given(arguments)),
        read_only=True,
    ),
    Tool(
        "grep_search",
        "Find the lines of text files that hold a literal text (not a regular expression), with "
        f"their paths and line numbers. {_SKIPS}",
        Scope.READ,
        schemas.GrepSearchSchema(),
        schemas.FoundLinesSchema,
        lambda call, **arguments: service.grep(call.workspace, **_given(arguments)),
        read_only=True,
    ),
]
