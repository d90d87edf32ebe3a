from marshmallow import Schema, fields, validate

from app.fields import Flag, PageQuery, described

MAX_LISTED = 1000
_INT64 = validate.Range(0, 2**63 - 1)


def path_field(text: str = "Relative to the workspace's root.") -> fields.String:
    return fields.String(required=True, metadata=described(text))


def sensitivity_field() -> fields.Field:  # type: ignore[type-arg]
    return fields.List(fields.Dict(), metadata=described("What DLP found, where it is on."))


class ContentSchema(Schema):
    content = fields.String(required=True, metadata=described("The whole text, stored as UTF-8."))


class FileSchema(ContentSchema):
    workspace_id = fields.String(required=True)
    path = path_field()
    size = fields.Integer(metadata=described("Of the whole file, in bytes."))
    lossy = fields.Boolean(metadata=described("Bytes that are not UTF-8 were replaced."))
    sensitivity = sensitivity_field()


class PartQuery(Schema):
    offset = fields.Integer(validate=_INT64, metadata=described("In bytes."))
    length = fields.Integer(validate=_INT64, metadata=described("In bytes."))


class DeleteQuery(Schema):
    recursive = fields.Boolean(load_default=False)


class PathQuery(Schema):
    path = fields.String(load_default="", metadata=described("Default: the root."))


class _LongPageQuery(PageQuery):
    limit = fields.Integer(
        load_default=100,
        validate=validate.Range(min=1),
        post_load=lambda limit: min(limit, MAX_LISTED),
        metadata=described(f"Above {MAX_LISTED} counts as {MAX_LISTED}."),
    )


class LevelQuery(PathQuery, _LongPageQuery):
    pass


class FilesQuery(_LongPageQuery):
    q = fields.String(load_default="", metadata=described("Part of the path, in any letter case."))


class AliasQuery(FilesQuery):
    workspace_id = fields.String(required=True)


class EntrySchema(Schema):
    path = path_field()
    type = fields.String(validate=validate.OneOf(["file", "directory", "symlink", "special"]))
    size = fields.Integer(metadata=described("In bytes; 0 for all but files."))
    modified_at = fields.String(metadata={"format": "date-time"})
    mode = fields.String(metadata=described("The permissions, in octal."))
    target = fields.String(metadata=described("Of a symlink."))


class ScanSchema(Schema):
    truncated = fields.Boolean(required=True, metadata=described("It stopped early."))
    notice = fields.String(metadata=described("What was left out, and why."))


class EntryPageSchema(ScanSchema):
    items = fields.List(fields.Nested(EntrySchema), required=True)
    next_cursor = fields.String(required=True, allow_none=True)


class PathSchema(Schema):
    path = path_field()


class ChangedSchema(PathSchema):
    workspace_id = fields.String(required=True)
    size = fields.Integer(metadata=described("The bytes written."))


class MoveSchema(Schema):
    source = fields.String(required=True, data_key="from")
    target = fields.String(required=True, data_key="to")
    overwrite = Flag(load_default=False)


class MovedSchema(MoveSchema):
    class Meta:
        exclude = ("overwrite",)

    workspace_id = fields.String(required=True)
