"""Who may look at a repository or change it. Git itself runs in a cell of sandboxd's."""

import os
import re
from typing import Any, TypeVar

from app import sandbox
from app.audit.actions import Action
from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import Conflict, Forbidden
from app.fields import bad_cursor
from app.files import names
from app.workspaces.changes import begin_change
from app.workspaces.workspace import Workspace
from sandboxd.protocol import git
from sandboxd.protocol.frames import Message

Reply = TypeVar("Reply", bound=Message)

_REVIEWER = {"name": "Paddock reviewer", "email": "reviewer@paddock.invalid"}
# A page names the commit that its history started from, so later commits do not shift the next.
_CURSOR = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64})-([0-9]{1,9})")


def status(workspace: Workspace) -> dict[str, Any]:
    return _presented(look(workspace, git.ReadStatus(), git.Status))


def log(
    workspace: Workspace,
    limit: int = git.MAX_COMMITS,
    cursor: str | None = None,
    ref: str | None = None,
    path: str = "",
) -> dict[str, Any]:
    skip = 0
    if cursor:
        if not (parts := _CURSOR.fullmatch(cursor)):
            raise bad_cursor()
        ref, skip = parts[1], int(parts[2])
    page = look(workspace, git.ReadLog(ref, raw_path(path), skip, limit), git.Log)
    return {
        "items": [_logged(workspace, commit) for commit in page.commits],
        "next_cursor": f"{page.start}-{skip + len(page.commits)}" if page.more else None,
    }


def init(workspace: Workspace) -> dict[str, Any]:
    return _change(workspace, git.Init())


def change_files(
    workspace: Workspace, kind: type[git.Stage | git.Unstage | git.Discard], paths: list[str]
) -> dict[str, Any]:
    return _change(workspace, kind([raw_path(path) for path in paths]), paths=len(paths))


def commit(
    workspace: Workspace, message: str, author: dict[str, str] | None = None
) -> dict[str, Any]:
    return _change(workspace, git.Commit(message, **(author or _REVIEWER)))


def switch(workspace: Workspace, branch: str, create: bool = False) -> dict[str, Any]:
    return _change(workspace, git.Switch(branch, create), branch=branch)


def look(workspace: Workspace, intent: git.Reading, reply: type[Reply]) -> Reply:
    _require(workspace, Scope.READ)
    return _call(workspace, intent, reply)


def raw_path(given: str) -> bytes:
    return os.fsencode(names.plain(given))


def shown_path(path: bytes) -> str:
    return names.shown(os.fsdecode(path))


def _change(workspace: Workspace, intent: git.Changing, **detail: Any) -> dict[str, Any]:
    _require(workspace, Scope.REVIEW)
    workspace.require_writable()
    begin_change(workspace, Action.GIT_CHANGE, operation=type(intent).__name__.lower(), **detail)
    return _presented(_call(workspace, intent, git.Status))


def _require(workspace: Workspace, scope: Scope) -> None:
    workspace.caller.require(scope)
    if workspace.allow_subpaths:
        raise Forbidden(
            "A repository holds files from outside allow_subpaths, so this workspace has no Git "
            "panel. An admin can clear its allow_subpaths.",
            "subpath_forbidden",
        )


def _call(workspace: Workspace, intent: git.Reading | git.Changing, reply: type[Reply]) -> Reply:
    try:
        return sandbox.call(git.Git(workspace.policy, intent), reply, git.MAX_SECONDS)
    except Conflict as error:
        # Git quotes a line that it cannot parse, and a link can make that any file's line.
        raise Conflict(dlp.OutputFilter(workspace).whole(error.message), error.code) from None


def _presented(now: git.Status) -> dict[str, Any]:
    files = [
        {
            "path": shown_path(file.path),
            "staged": file.staged,
            "unstaged": file.unstaged,
            "conflicted": file.conflicted,
            "old_path": shown_path(file.old_path) if file.old_path else None,
        }
        for file in now.files
    ]
    return {
        "repository": now.repository,
        "branch": now.branch,
        "head": now.head,
        "operation": now.operation,
        "branches": now.branches,
        "branches_truncated": now.branches_truncated,
        "files": files,
        "files_truncated": now.files_truncated,
    }


def _logged(workspace: Workspace, logged: git.LoggedCommit) -> dict[str, Any]:
    mask = dlp.OutputFilter(workspace)
    message = mask.whole(logged.message)
    author = {"name": mask.whole(logged.author_name), "email": mask.whole(logged.author_email)}
    return {
        "commit_id": logged.commit_id,
        "parents": logged.parents,
        "author": author,
        "authored_at": logged.authored_at,
        "subject": message.partition("\n")[0],
        "message": message,
        "message_truncated": logged.message_truncated,
    } | dlp.labels(mask.sensitivity)
