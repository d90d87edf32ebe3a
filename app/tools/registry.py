"""The one list of tools, and the one way to call them."""

from functools import cache
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import ValidationError

from app import features, overrides
from app.audit import service as audit
from app.errors import ApiError, Invalid, invalid_fields
from app.tools.tool import Call, Tool
from app.workspaces.workspace import Workspace


@cache
def all_tools() -> dict[str, Tool]:
    return {tool.name: tool for module in features.modules("tools") for tool in module.TOOLS}


def available(workspace: Workspace) -> list[Tool]:
    return [tool for tool in all_tools().values() if tool.suits(workspace)]


@cache
def input_schema(name: str) -> dict[str, Any]:
    """A tool's arguments as JSON Schema, with no reference to anything outside it."""
    plugin = MarshmallowPlugin(schema_name_resolver=lambda _schema: "")
    APISpec("tools", "1", "3.1.0", plugins=[plugin])
    assert plugin.converter
    return dict(plugin.converter.schema2jsonschema(all_tools()[name].arguments))


def call(use: Call, name: str, arguments: Any) -> dict[str, Any]:
    workspace, tool = use.workspace, all_tools().get(name)
    if not tool:
        raise Invalid(
            f"Workspaces have no tool {name[:64]!r}. These exist: {', '.join(all_tools())}.",
            "tool_unavailable_for_workspace_resources",
        )
    try:
        workspace.caller.require(tool.scope)
        overrides.check_document(arguments)
        try:
            loaded = tool.arguments.load(arguments)
        except ValidationError as error:
            raise invalid_fields(error.messages) from error
        return tool.run(use, **loaded)
    except ApiError as error:
        audit.record_error(workspace.caller, error, name, workspace.id, not tool.read_only)
        raise
