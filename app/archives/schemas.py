from typing import get_args

from marshmallow import Schema, fields, validate

from app.archives.members import Format
from app.fields import described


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
    # A schema has attributes of its own named `exclude` and `partial`.
    patterns = fields.List(
        fields.String(validate=validate.Length(max=500)),
        data_key="exclude",
        load_default=list,
        validate=validate.Length(max=100),
        metadata=described("Patterns as in .gitignore. Repeat it, or separate them with commas."),
    )
    in_part = fields.Boolean(
        data_key="partial",
        load_default=False,
        metadata=described("Leave out what DLP withholds or cannot be read, and send the rest."),
    )


class NotImportedSchema(Schema):
    path = fields.String(required=True)
    reason = fields.String(required=True)


class ImportedSchema(Schema):
    workspace_id = fields.String(required=True)
    path = fields.String(required=True)
    entries = fields.Integer(required=True)
    bytes = fields.Integer(required=True)
    skipped = fields.List(fields.Nested(NotImportedSchema), metadata=described("The first 100."))
    skipped_count = fields.Integer(required=True)
