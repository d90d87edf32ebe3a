from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, post_load, validate

from app.fields import Flag, Text, described
from app.workspaces.workspace import DlpMode
from sandboxd.protocol.commands import MAX_FOLDERS, Isolation, MountMode


def _choice(kind: Any) -> Text:
    named = f"Must be one of: {', '.join(get_args(kind))}."
    return Text(allow_none=True, validate=validate.OneOf([*get_args(kind), "", None], error=named))


def _strings() -> fields.List[str]:
    return fields.List(Text(1024, 1), allow_none=True, validate=validate.Length(max=MAX_FOLDERS))


class _PolicyFields(Schema):
    name = Text(allow_none=True)
    label = Text(allow_none=True, metadata=described("Another word for `name`."))
    mount_mode = _choice(MountMode)
    allow_subpaths = _strings()
    container_target = Text(1024, allow_none=True)
    dlp_mode = _choice(DlpMode)
    max_read_bytes = fields.Integer(
        strict=True, allow_none=True, validate=validate.Range(0, 2**63 - 1)
    )
    allow_execute = Flag(allow_none=True)
    allowed_hosts = _strings()
    auto_snapshot = Flag(allow_none=True)

    @post_load
    def _one_name(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        if label := data.pop("label", None):
            if data.get("name") not in (None, "", label):
                raise ValidationError("Give `label` or `name`, not both.", "name")
            data["name"] = label
        return data


class NewWorkspaceSchema(_PolicyFields):
    label = Text(min_length=1, required=True)


class WorkspaceChangeSchema(_PolicyFields):
    read_only_folders = _strings()
    isolation = _choice(Isolation)


class AttachmentSchema(WorkspaceChangeSchema):
    root_path = Text(1024, 1, required=True)


class WorkspaceSchema(Schema):
    workspace_id = fields.String(attribute="id", required=True)
    label = fields.String(attribute="name", required=True, dump_only=True)
    kind = fields.String(validate=validate.OneOf(["managed", "attached"]))
    execution_enabled = fields.Boolean(attribute="allow_execute", required=True, dump_only=True)
    mount_mode = fields.String()
    allow_subpaths = fields.List(fields.String())
    container_target = fields.String()
    dlp_mode = fields.String()
    max_read_bytes = fields.Integer()
    isolation = fields.String()
    allowed_hosts = fields.List(fields.String())
    auto_snapshot = fields.Boolean(attribute="snapshots_automatically")
    created_at = fields.DateTime()


class StoredWorkspaceSchema(WorkspaceSchema):
    """With host paths, so for admin routes only."""

    name = fields.String(required=True)
    allow_execute = fields.Boolean(required=True)
    root_path = fields.String(allow_none=True, metadata=described("Null if managed."))
    read_only_folders = fields.List(fields.String())
