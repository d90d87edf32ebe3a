from marshmallow import Schema, fields, validate

from app.fields import Flag, PageQuery, Text, described, page_of

MAX_PATHS = 1000


def _one_of(*choices: str, allow_none: bool = False) -> fields.String:
    return fields.String(required=True, allow_none=allow_none, validate=validate.OneOf(choices))


class NewSnapshotSchema(Schema):
    label = Text(allow_none=True, load_default=None)


class SkippedPathSchema(Schema):
    path = fields.String(required=True)
    reason = _one_of("unreadable", "too_large", "too_deep", "special")


class SnapshotSchema(Schema):
    snapshot_id = fields.String(required=True)
    created_at = fields.DateTime(required=True)
    label = fields.String(required=True, allow_none=True)
    trigger = _one_of("manual", "start", "periodic", "restore")
    files = fields.Integer(required=True, metadata=described("Files and links held."))
    size = fields.Integer(required=True, metadata=described("Their bytes, as in the workspace."))
    skipped = fields.List(fields.Nested(SkippedPathSchema), metadata=described("The first 100."))
    skipped_count = fields.Integer(required=True)


class ChangesQuery(PageQuery):
    path = fields.String(load_default=None, metadata=described("Only this file or folder."))


class ChangeSchema(Schema):
    path = fields.String(required=True)
    status = _one_of("added", "modified", "deleted")
    type = _one_of("file", "directory", "symlink", "special")
    old_mode = fields.String(allow_none=True, metadata=described("Octal, such as 0644."))
    new_mode = fields.String(allow_none=True)
    diff = fields.String(allow_none=True, metadata=described("From the snapshot to the present."))
    diff_omitted = _one_of(
        "binary", "too_large", "too_deep", "unreadable", "hard_links", "dlp_denied", allow_none=True
    )
    sensitivity = fields.List(fields.Dict(), metadata=described("Where DLP is on."))


class ChangesSchema(page_of(ChangeSchema)):  # type: ignore[misc]
    truncated = fields.Boolean(metadata=described("There is more: follow `next_cursor`."))


class RestoreSchema(Schema):
    paths = fields.List(
        fields.String(),
        allow_none=True,
        load_default=None,
        validate=validate.Length(1, MAX_PATHS),
        metadata=described("Only these files and folders. Absent: everything."),
    )
    replace_oversized = Flag(
        load_default=False,
        metadata=described("Also put back files now over the size limit. That has no undo."),
    )


class RestoredSchema(Schema):
    snapshot_id = fields.String(required=True)
    undo_snapshot_id = fields.String(
        allow_none=True, metadata=described("The workspace as it was just before.")
    )
    undo_error = fields.String(allow_none=True, metadata=described("Why there is none."))
    restored = fields.Integer(required=True)
    removed = fields.Integer(required=True)
    skipped = fields.List(
        fields.Nested(SkippedPathSchema), metadata=described("Left alone. The first 100.")
    )
    skipped_count = fields.Integer(required=True)
