from typing import Any

from flask import Response, request

from app import db
from app.agents import definitions, events, reading, runs, schemas, steering, titles
from app.auth.caller import Scope
from app.fields import PageQuery, last_event_id, page_of
from app.web import sse
from app.web.routes import Blueprint, current_caller, requires

blueprint = Blueprint("agents", __name__, url_prefix="/v1", description="Agents and their runs.")


def _summary(run: db.Row) -> dict[str, Any]:
    return titles.summary(current_caller(), run)


@blueprint.route("/agents", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.NewAgentSchema)
@blueprint.response(201, schemas.AgentSchema)
def create_agent(body: dict[str, Any]) -> db.Row:
    """Make an agent"""
    return definitions.create(current_caller(), **body)


@blueprint.route("/agents")
@requires(Scope.AI)
@blueprint.arguments(schemas.AgentQuery, location="query")
@blueprint.response(200, page_of(schemas.AgentSchema))
def list_agents(query: dict[str, Any]) -> dict[str, Any]:
    """List agents, newest first"""
    return definitions.list_page(current_caller(), **query)


@blueprint.route("/agents/<agent_id>")
@requires(Scope.AI)
@blueprint.response(200, schemas.AgentSchema)
def show_agent(agent_id: str) -> db.Row:
    """One agent"""
    return definitions.find(current_caller(), agent_id)


@blueprint.route("/agents/<agent_id>", methods=["DELETE"])
@requires(Scope.AI)
@blueprint.response(204)
def delete_agent(agent_id: str) -> None:
    """Delete an agent; its runs stay"""
    definitions.remove(current_caller(), agent_id)


@blueprint.route("/agents/<agent_id>/runs", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.NewRunSchema)
@blueprint.response(202, schemas.RunSummarySchema)
def start_run(body: dict[str, Any], agent_id: str) -> dict[str, Any]:
    """Start a run under the caller's authority"""
    return _summary(runs.start(current_caller(), agent_id, body["input"], body["workspace_id"]))


@blueprint.route("/runs")
@requires(Scope.AI)
@blueprint.arguments(schemas.RunQuery, location="query")
@blueprint.response(200, page_of(schemas.RunSummarySchema))
def list_runs(query: dict[str, Any]) -> dict[str, Any]:
    """List runs, newest first"""
    return runs.list_page(current_caller(), **query)


@blueprint.route("/runs/<run_id>")
@requires(Scope.AI)
@blueprint.arguments(schemas.StepQuery, location="query")
@blueprint.response(200, schemas.RunSchema)
def show_run(query: dict[str, Any], run_id: str) -> dict[str, Any]:
    """A run, with a page of its steps"""
    return reading.show(current_caller(), run_id, **query)


@blueprint.route("/runs/<run_id>/events")
@requires(Scope.AI)
@blueprint.response(200, {"type": "string"}, content_type="text/event-stream")
def follow_run(run_id: str) -> Response:
    """Server-sent `step` and `status` events until the run ends; resumes by Last-Event-ID"""
    after = last_event_id(request.headers.get("Last-Event-ID"))
    return sse.response(events.follow(current_caller(), run_id, after))


@blueprint.route("/runs/<run_id>/approve", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.ApprovalSchema, required=False)
@blueprint.response(200, schemas.RunSummarySchema)
def approve(body: dict[str, Any], run_id: str) -> dict[str, Any]:
    """Let the pending command run; the run goes on under the caller's authority"""
    return _summary(steering.approve(current_caller(), run_id, **body))


@blueprint.route("/runs/<run_id>/reject", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.RejectionSchema, required=False)
@blueprint.response(200, schemas.RunSummarySchema)
def reject(body: dict[str, Any], run_id: str) -> dict[str, Any]:
    """Refuse the pending command; the model is told, and goes on"""
    return _summary(steering.reject(current_caller(), run_id, **body))


@blueprint.route("/runs/<run_id>/resume", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.NothingSchema, required=False)
@blueprint.response(200, schemas.RunSummarySchema)
def resume(_body: dict[str, Any], run_id: str) -> dict[str, Any]:
    """Go on with a failed or cancelled run, under the caller's authority"""
    return _summary(steering.resume(current_caller(), run_id))


@blueprint.route("/runs/<run_id>/cancel", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.NothingSchema, required=False)
@blueprint.response(200, schemas.RunSummarySchema)
def cancel(_body: dict[str, Any], run_id: str) -> dict[str, Any]:
    """Stop a run, the command that it is running and what it delegated"""
    return _summary(steering.cancel(current_caller(), run_id))


@blueprint.route("/runs/<run_id>/checkpoints")
@requires(Scope.AI)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(schemas.CheckpointSchema))
def list_checkpoints(query: dict[str, Any], run_id: str) -> dict[str, Any]:
    """The points to which the conversation can be put back"""
    return reading.checkpoints(current_caller(), run_id, **query)


@blueprint.route("/runs/<run_id>/checkpoints/<int(max=999999999):number>/restore", methods=["POST"])
@requires(Scope.AI)
@blueprint.arguments(schemas.NothingSchema, required=False)
@blueprint.response(200, schemas.RunSummarySchema)
def restore(_body: dict[str, Any], run_id: str, number: int) -> dict[str, Any]:
    """Go on from a checkpoint, under the caller's authority; files stay as they are"""
    return _summary(steering.restore(current_caller(), run_id, number))
