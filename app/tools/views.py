from typing import Any

from flask import g
from marshmallow import Schema, fields

from app.auth.caller import Scope
from app.fields import page_of
from app.tools import registry
from app.tools.tool import Call, Tool
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces.workspace import Workspace

blueprint = Blueprint("tools", __name__, url_prefix=WORKSPACE_URL, description="Agent tools.")

ANY_TOOL_SCOPE = (Scope.READ, Scope.WRITE, Scope.EXECUTE)


class ToolSchema(Schema):
    name = fields.String(required=True)
    description = fields.String(required=True)
    input_schema = fields.Function(lambda tool: registry.input_schema(tool.name))


@blueprint.route("/tools")
@requires(*ANY_TOOL_SCOPE)
@blueprint.response(200, page_of(ToolSchema))
def list_tools(workspace: Workspace) -> dict[str, Any]:
    """The tools that this caller may use here"""
    return {"items": registry.available(workspace), "next_cursor": None}


@blueprint.route("/tools/<name>", methods=["POST"])
@requires(*ANY_TOOL_SCOPE)
def call_unknown(workspace: Workspace, name: str) -> dict[str, Any]:
    """Any other name is refused"""
    return registry.call(Call(workspace), name, g.body)


def _add_route(tool: Tool) -> None:
    @blueprint.route(f"/tools/{tool.name}", methods=["POST"], endpoint=tool.name)
    @requires(tool.scope)
    @blueprint.doc(
        summary=tool.name,
        description=tool.description,
        requestBody={"content": {"application/json": {"schema": tool.arguments}}, "required": True},
        responses={
            200: {"description": "OK", "content": {"application/json": {"schema": tool.result}}}
        },
    )
    def call(workspace: Workspace) -> dict[str, Any]:
        return registry.call(Call(workspace), tool.name, g.body)


for _tool in registry.all_tools().values():
    _add_route(_tool)
