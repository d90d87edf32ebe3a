"""The closed vocabulary of the audit log."""

from enum import StrEnum


class Outcome(StrEnum):
    ALLOWED = "allowed"  # written before the action, so that none goes unrecorded
    REFUSED = "refused"
    FAILED = "failed"


class Action(StrEnum):
    REQUEST = "request"  # one that was refused or failed; its detail names the operation
    TENANT_CREATE = "tenant.create"
    ROOT_ALLOW = "tenant.allow_root"
    ROOT_REMOVE = "tenant.remove_root"
    KEY_CREATE = "key.create"
    KEY_REVOKE = "key.revoke"
    SIGN_IN = "key.sign_in"
    WORKSPACE_CREATE = "workspace.create"
    WORKSPACE_ATTACH = "workspace.attach"
    WORKSPACE_UPDATE = "workspace.update"
    WORKSPACE_REVOKE = "workspace.revoke"
    WORKSPACE_PURGE = "workspace.purge"
    FILE_WRITE = "file.write"
    FILE_EDIT = "file.edit"
    FILE_DELETE = "file.delete"
    FILE_MKDIR = "file.mkdir"
    FILE_MOVE = "file.move"
    ARCHIVE_IMPORT = "archive.import"
    ARCHIVE_EXPORT = "archive.export"
    COMMAND_RUN = "command.run"
    SESSION_OPEN = "session.open"
    SESSION_CLOSE = "session.close"
    COMMAND_SIGNAL = "command.signal"
    NETWORK_CONNECT = "network.connect"
    GIT_CHANGE = "git.change"
    SNAPSHOT_TAKE = "snapshot.take"
    SNAPSHOT_RESTORE = "snapshot.restore"
    SNAPSHOT_DELETE = "snapshot.delete"
    ANSWER = "answer.create"
    AGENT_CREATE = "agent.create"
    AGENT_DELETE = "agent.delete"
    RUN_START = "run.start"
    RUN_APPROVE = "run.approve"
    RUN_REJECT = "run.reject"
    RUN_RESUME = "run.resume"
    RUN_CANCEL = "run.cancel"
    RUN_RESTORE = "run.restore_checkpoint"
