from typing import get_args

from marshmallow import Schema, fields, validate

from app.archives.members import Format
from app.commands.schemas import described


class ImportQuery(Schema):
    path = fields.String(load_default="", metadata=described("A folder. Default: the root."))
    strip_components = fields.Integer(
        load_default=0,
        validate=validate.Range(min=0),
        metadata=described("Leading folders to drop from each name, as in tar."),
    )


class ExportQuery(Schema):
    path = fields.String(load_default="", metadata=described("A folder. Default: the root."))
    format = fields.String(load_default="tar.gz", validate=validate.OneOf(get_args(Format)))
    exclude = fields.List(
        fields.String(validate=validate.Length(max=500)),
        load_default=list,
        validate=validate.Length(max=100),
        metadata=described("Patterns as in .gitignore. Repeat it, or separate them with commas."),
    )
    partial = fields.Boolean(
        load_default=False,
        metadata=described("Leave out what DLP withholds or cannot be read, and send the rest."),
    )


class SkippedSchema(Schema):
    path = fields.String(required=True)
    reason = fields.String(required=True)


class ImportedSchema(Schema):
    workspace_id = fields.String(required=True)
    path = fields.String(required=True)
    entries = fields.Integer(required=True)
    bytes = fields.Integer(required=True)
    skipped = fields.List(fields.Nested(SkippedSchema), metadata=described("The first 100."))
    skipped_count = fields.Integer(required=True)
