"""The ban on host paths and sandbox overrides in anything that a caller or a model sends."""

from collections.abc import Iterable
from typing import Any

from app.errors import Invalid, OverrideForbidden

MAX_DEPTH = 64
_BANNED = {"workspace_root", "workspace_path", "workspace_roots", "cwd", "sandbox", "root_path"}


def check_names(names: Iterable[str], allowed: str | None = None) -> None:
    for name in names:
        if (name in _BANNED or name.startswith("sandbox_")) and name != allowed:
            raise OverrideForbidden(
                f"`{name[:64]}` is not accepted: the workspace_id alone decides where code runs "
                "and how it is confined. For a folder within the workspace, use `directory`."
            )


def check_document(document: Any, allowed_at_top: str | None = None) -> None:
    level = [document]
    for depth in range(MAX_DEPTH + 1):
        deeper = []
        for node in level:
            if isinstance(node, dict):
                check_names(node, None if depth else allowed_at_top)
                node = node.values()
            elif not isinstance(node, list):
                continue
            deeper += [child for child in node if isinstance(child, dict | list)]
        if not (level := deeper):
            return
    raise Invalid(f"JSON may nest at most {MAX_DEPTH} levels deep.")
