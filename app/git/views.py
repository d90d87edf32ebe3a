from typing import Any

from flask import Response, jsonify

from app.auth.caller import Scope
from app.files.transfer import attachment_headers
from app.git import diffs, schemas, service
from app.web.routes import WORKSPACE_URL, Blueprint, requires
from app.workspaces.workspace import Workspace
from sandboxd.protocol.git import Discard, Stage, Unstage

blueprint = Blueprint("git", __name__, description="The reviewer's Git panel.")

_URL = f"{WORKSPACE_URL}/git"
# These views answer with a Response: the schema would take longer over many files than git does.
_answers_with_status = blueprint.response(200, schemas.GitStatusSchema)


@blueprint.route(_URL)
@requires(Scope.READ)
@_answers_with_status
def status(workspace: Workspace) -> Response:
    """The branch, the branches and the changed files"""
    return jsonify(service.status(workspace))


@blueprint.route(f"{_URL}/log")
@requires(Scope.READ)
@blueprint.arguments(schemas.LogQuery, location="query")
@blueprint.response(200, schemas.GitLogSchema)
def log(query: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """History, newest first"""
    return service.log(workspace, **query)


@blueprint.route(f"{_URL}/diff")
@requires(Scope.READ)
@blueprint.arguments(schemas.DiffQuery, location="query")
@blueprint.doc(responses={200: {"content": {"text/x-patch": {}}}})
@blueprint.response(200, schemas.GitDiffSchema)
def diff(query: dict[str, Any], workspace: Workspace) -> dict[str, Any] | Response:
    """A diff that includes untracked files, or a patch for `git apply`"""
    if query.pop("format", "json") == "json":
        return diffs.text(workspace, **query)
    data, sensitivity = diffs.patch(workspace, **query)
    headers = attachment_headers("changes.patch", sensitivity)
    return Response(data, headers=headers, content_type="text/x-patch")


@blueprint.route(f"{_URL}/init", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.GitInitSchema, required=False)
@_answers_with_status
def init(_body: dict[str, Any], workspace: Workspace) -> Response:
    """Make a repository, unless there is one"""
    return jsonify(service.init(workspace))


@blueprint.route(f"{_URL}/stage", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.GitPathsSchema)
@_answers_with_status
def stage(body: dict[str, Any], workspace: Workspace) -> Response:
    """Stage changes, new files and deletions"""
    return jsonify(service.change_files(workspace, Stage, **body))


@blueprint.route(f"{_URL}/unstage", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.GitPathsSchema)
@_answers_with_status
def unstage(body: dict[str, Any], workspace: Workspace) -> Response:
    """Take changes out of the index, and leave the files as they are"""
    return jsonify(service.change_files(workspace, Unstage, **body))


@blueprint.route(f"{_URL}/discard", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.GitPathsSchema)
@_answers_with_status
def discard(body: dict[str, Any], workspace: Workspace) -> Response:
    """Undo unstaged changes, and remove untracked files"""
    return jsonify(service.change_files(workspace, Discard, **body))


@blueprint.route(f"{_URL}/commit", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.NewGitCommitSchema)
@_answers_with_status
def commit(body: dict[str, Any], workspace: Workspace) -> Response:
    """Commit what is staged; `head` is the new commit"""
    return jsonify(service.commit(workspace, **body))


@blueprint.route(f"{_URL}/switch", methods=["POST"])
@requires(Scope.REVIEW)
@blueprint.arguments(schemas.GitSwitchSchema)
@_answers_with_status
def switch(body: dict[str, Any], workspace: Workspace) -> Response:
    """Switch to a branch, unless that would overwrite a change"""
    return jsonify(service.switch(workspace, **body))
