from marshmallow import Schema, fields, validate

from app.fields import Flag, PageQuery, Text, described, page_of

MAX_CONTEXT_ITEMS = 50


class ContextItemSchema(Schema):
    type = fields.String(
        required=True,
        validate=validate.OneOf(
            ["file", "folder", "plan", "codebase"],
            error="Must be one of: {choices}. Put Git or terminal output in extra_context.",
        ),
    )
    reference = fields.String(
        required=True,
        validate=validate.Length(1, 4096),
        metadata=described("A path (`.` for the root), a plan's id, or the text to search for."),
    )


class QuestionSchema(Schema):
    query = fields.String(required=True, validate=validate.Length(min=1))
    mode = Text(min_length=1, load_default="ask", metadata=described("ask, plan or a custom mode."))
    workspace_id = Text(min_length=1, load_default=None)
    explicit_context = fields.List(
        fields.Nested(ContextItemSchema),
        load_default=None,
        validate=validate.Length(max=MAX_CONTEXT_ITEMS),
    )
    extra_context = fields.Raw(load_default=None, metadata=described("Text, or any JSON."))
    save_plan = Flag(load_default=False)
    load_plan_id = Text(min_length=1, load_default=None)
    stream = Flag(load_default=False, metadata=described("Server-sent `delta` and `done` events."))


class AnswerSchema(Schema):
    answer = fields.String(required=True)
    sources = fields.List(fields.Dict(), required=True)
    truncated = fields.Boolean(required=True, metadata=described("The model was cut off."))
    plan_id = fields.String()
    usage = fields.Dict(required=True)


class WorkspaceQuery(Schema):
    workspace_id = Text(required=True)


class WorkspacePageQuery(WorkspaceQuery, PageQuery):
    pass


class PlanEntrySchema(Schema):
    plan_id = fields.String(attribute="name", required=True)
    path = fields.String(required=True)
    size = fields.Integer(required=True)
    modified_at = fields.String(metadata={"format": "date-time"})


class PlanSchema(PlanEntrySchema):
    content = fields.String(required=True)
    lossy = fields.Boolean()
    sensitivity = fields.List(fields.Dict())


class ModeSchema(Schema):
    name = fields.String(required=True)
    description = fields.String(allow_none=True)
    prompt = fields.String(required=True)
    read_only = fields.Boolean(required=True)
    tools = fields.List(fields.String(), allow_none=True)
    warnings = fields.List(fields.String(), metadata=described("What in the file has no effect."))


class ModeListSchema(page_of(ModeSchema)):  # type: ignore[misc]
    errors = fields.List(fields.Dict(), metadata=described("Broken files: path, code, message."))
