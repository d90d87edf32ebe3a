"""The file tools' arguments and results. Models read these descriptions."""

from marshmallow import Schema, fields, validate

from app.fields import Flag, described
from app.files.schemas import ContentSchema, EntrySchema, PathSchema, ScanSchema, sensitivity_field
from app.files.search import DEFAULT_LIMIT

MAX_MATCHES = 10_000
MAX_SOUGHT = 2000
MAX_GLOB = 500

_GLOB = (
    "With no slash it matches a name at any depth (`*.py`); with one, the path below `path` "
    "(`src/**/*.{ts,tsx}`)."
)


def _count(text: str) -> fields.Integer:
    positive = validate.Range(min=1)
    return fields.Integer(strict=True, allow_none=True, validate=positive, metadata=described(text))


def _flag(text: str) -> Flag:
    return Flag(load_default=False, allow_none=True, metadata=described(text))


class FileReadSchema(PathSchema):
    start_line = _count("The first line to return. Lines count from 1.")
    max_lines = _count("The most lines to return.")


class FileWriteSchema(ContentSchema, PathSchema):
    """In this order a model names the file before it writes the text."""


class FileEditSchema(PathSchema):
    old_text = fields.String(required=True, metadata=described("Copied exactly from the file."))
    new_text = fields.String(required=True, metadata=described("Empty to delete old_text."))
    replace_all = _flag("Replace every match.")


class FileDeleteSchema(PathSchema):
    recursive = _flag("Needed for a folder that is not empty.")


class _ScanOptions(Schema):
    path = fields.String(allow_none=True, metadata=described("Where to look. Default: the root."))
    limit = fields.Integer(
        strict=True,
        allow_none=True,
        load_default=DEFAULT_LIMIT,
        validate=validate.Range(min=1),
        post_load=lambda limit: min(limit, MAX_MATCHES),
        metadata=described(f"The most results. Above {MAX_MATCHES} counts as {MAX_MATCHES}."),
    )


class FindFilesSchema(_ScanOptions):
    pattern = fields.String(
        required=True, validate=validate.Length(1, MAX_GLOB), metadata=described(f"A glob. {_GLOB}")
    )


class GrepSearchSchema(_ScanOptions):
    text = fields.String(
        required=True,
        validate=validate.Length(1, MAX_SOUGHT),
        metadata=described("The text to find, as it stands in the file."),
    )
    glob = fields.String(
        allow_none=True,
        validate=validate.Length(max=MAX_GLOB),
        metadata=described(f"Only files that match this glob. {_GLOB}"),
    )
    ignore_case = _flag("Match in any letter case.")


class LinesSchema(PathSchema, ScanSchema):
    content = fields.String(required=True)
    total_lines = fields.Integer(required=True)
    next_line = fields.Integer(metadata=described("The first line that was not returned."))
    lossy = fields.Boolean(metadata=described("Bytes that are not UTF-8 were replaced."))
    sensitivity = sensitivity_field()


class WrittenSchema(PathSchema):
    size = fields.Integer(required=True, metadata=described("In bytes."))


class EditedSchema(WrittenSchema):
    replacements = fields.Integer(required=True)
    line = fields.Integer(required=True, metadata=described("Of the first replacement."))


class FoundFilesSchema(ScanSchema):
    items = fields.List(fields.Nested(EntrySchema), required=True)


class FoundLineSchema(PathSchema):
    line = fields.Integer(required=True)
    text = fields.String(required=True)
    clipped = fields.Boolean(metadata=described("`text` is only the part around the match."))


class FoundLinesSchema(ScanSchema):
    items = fields.List(fields.Nested(FoundLineSchema), required=True)
    sensitivity = sensitivity_field()
