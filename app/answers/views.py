from typing import Any

from flask import Response, g

from app.answers import modes, plans, schemas
from app.answers.service import Question
from app.auth.caller import Scope
from app.fields import page_of
from app.web import sse
from app.web.routes import Blueprint, current_caller, requires
from app.workspaces import registry
from app.workspaces.workspace import Workspace

blueprint = Blueprint("answers", __name__, description="Answers, plans and custom modes.")


def _workspace(given: dict[str, Any]) -> Workspace:
    g.workspace_id = given.pop("workspace_id")  # A refusal is audited under it.
    return registry.lookup(current_caller(), g.workspace_id)


@blueprint.route("/v1/answer", methods=["POST"])
@blueprint.route("/api/v1/answer", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.QuestionSchema)
@blueprint.doc(
    responses={
        200: {"content": {"text/event-stream": {}}},
        502: "BAD_GATEWAY",
        504: "GATEWAY_TIMEOUT",
    }
)
@blueprint.response(200, schemas.AnswerSchema)
def answer(body: dict[str, Any]) -> dict[str, Any] | Response:
    """Ask the model, with context from a workspace"""
    question = Question(current_caller(), _workspace(body) if body["workspace_id"] else None, body)
    return sse.response(question.events()) if body["stream"] else question.answer()


@blueprint.route("/v1/plans")
@requires(Scope.READ)
@blueprint.arguments(schemas.WorkspacePageQuery, location="query")
@blueprint.response(200, page_of(schemas.PlanEntrySchema))
def list_plans(query: dict[str, Any]) -> dict[str, Any]:
    """A workspace's plans"""
    return plans.list_page(_workspace(query), **query)


@blueprint.route("/v1/plans/<plan_id>")
@requires(Scope.READ)
@blueprint.arguments(schemas.WorkspaceQuery, location="query")
@blueprint.response(200, schemas.PlanSchema)
def show_plan(query: dict[str, Any], plan_id: str) -> dict[str, Any]:
    """One plan"""
    return plans.show(_workspace(query), plan_id)


@blueprint.route("/v1/plans/<plan_id>", methods=["DELETE"])
@requires(Scope.WRITE)
@blueprint.arguments(schemas.WorkspaceQuery, location="query")
@blueprint.response(204)
def delete_plan(query: dict[str, Any], plan_id: str) -> None:
    """Delete a plan"""
    plans.remove(_workspace(query), plan_id)


@blueprint.route("/v1/custom-modes")
@requires(Scope.READ)
@blueprint.arguments(schemas.WorkspacePageQuery, location="query")
@blueprint.response(200, schemas.ModeListSchema)
def list_modes(query: dict[str, Any]) -> dict[str, Any]:
    """A workspace's custom modes, and the files among them that are broken"""
    return modes.list_page(_workspace(query), **query)
