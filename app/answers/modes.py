"""Modes: a prompt, and limits that can only narrow what a run may do."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import yaml

from app.answers import documents
from app.errors import ApiError, Invalid, NotFound
from app.tools import registry
from app.workspaces.workspace import Workspace

FOLDER = ".q/modes"
DELEGATE = "delegate"
MAX_BYTES = 65_536
_MAX_FRONT_MATTER = 4096
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)


class _FrontMatter(msgspec.Struct):
    description: str | None = None
    read_only: bool = False
    tools: list[str] | None = None


@dataclass(frozen=True)
class Mode:
    name: str
    prompt: str
    read_only: bool = False
    tools: list[str] | None = None
    description: str | None = None
    warnings: list[str] = field(default_factory=list)


_BUILT_IN = {
    "ask": Mode(
        "ask", "Answer the question. Name the files that you rely on. Change nothing.", True
    ),
    "plan": Mode(
        "plan",
        "Write a plan in Markdown: a title, the goal, numbered steps that name the files they "
        "touch, and how to check the result. Do not carry it out.",
        True,
    ),
}


def find(workspace: Workspace | None, name: str) -> Mode:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if workspace:
        with suppress(NotFound):
            return _load(workspace, name)
    raise Invalid(
        f"mode: There is no {name!r}. Use ask, plan, or with a workspace_id the name of a file "
        f"in its {FOLDER}, without `.md`.",
        "unknown_mode",
    )


def list_page(workspace: Workspace, limit: int, cursor: str | None) -> dict[str, Any]:
    page = documents.list_page(workspace, FOLDER, limit, cursor)
    modes, errors = [], []
    for entry in page["items"]:
        try:
            modes.append(_load(workspace, entry["name"]))
        except ApiError as error:
            errors.append({"path": entry["path"], "code": error.code, "message": error.message})
    return page | {"items": modes, "errors": errors}


def _load(workspace: Workspace, name: str) -> Mode:
    content = documents.read(workspace, FOLDER, name, MAX_BYTES + 1)
    return parse(name, content.data)


def parse(name: str, data: bytes) -> Mode:
    try:
        if name in _BUILT_IN:
            raise ValueError("That is a built-in mode's name. Rename the file")
        if len(data) > MAX_BYTES:
            raise ValueError(f"A mode file holds at most {MAX_BYTES} bytes")
        given, prompt = _split(data.decode("utf-8-sig").replace("\r\n", "\n").strip())
        known = msgspec.convert(given, _FrontMatter)
        msgspec.json.encode(known)  # A YAML escape can spell half a character.
    except UnicodeError as error:
        raise _broken(name, "It is not UTF-8. Save it as that") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise _broken(name, str(error)) from error
    warnings = [
        f"{key!r} has no effect: a mode takes description, read_only and tools, and only narrows."
        for key in given
        if key not in _FrontMatter.__struct_fields__
    ]
    unknown = set(known.tools or ()) - {DELEGATE, *registry.all_tools()}
    warnings += [f"tools: There is no {tool!r}." for tool in sorted(unknown)]
    return Mode(name, prompt.strip(), known.read_only, known.tools, known.description, warnings)


def _split(text: str) -> tuple[dict[Any, Any], str]:
    if not _FENCE.match(text):
        return {}, text
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) < 3:
        raise ValueError("Its front matter has no closing `---` line")
    _, front, prompt = parts
    if len(front) > _MAX_FRONT_MATTER:
        raise ValueError(f"Front matter holds at most {_MAX_FRONT_MATTER} characters")
    try:
        # Merged aliases grow exponentially.
        aliased = any(isinstance(token, yaml.AliasToken) for token in yaml.scan(front))
        given = None if aliased else yaml.safe_load(front) or {}
    except Exception as error:  # PyYAML's constructors let all kinds through.
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise ValueError(f"Its front matter is not valid YAML{where}") from error
    if not isinstance(given, dict):
        raise ValueError("Its front matter must be `name: value` lines, without aliases")
    return given, prompt


def _broken(name: str, fault: str) -> Invalid:
    return Invalid(f"{FOLDER}/{name}.md: {fault}.", "invalid_mode")
