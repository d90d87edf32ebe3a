from marshmallow import Schema, ValidationError, fields, validate

from app.agents.models import RunStatus, StepStatus
from app.fields import Flag, PageQuery, Text, described
from app.tools import registry

MAX_STEPS = 1000
_TEXT = validate.Length(max=100_000)


def _known_tool(name: str) -> None:
    if name not in registry.all_tools():
        raise ValidationError(f"No such tool. These exist: {', '.join(registry.all_tools())}.")


class AgentConfigSchema(Schema):
    instructions = fields.String(load_default=None, validate=_TEXT)
    workspace_id = Text(min_length=1, load_default=None)
    mode = Text(min_length=1, load_default=None, metadata=described("ask, plan or a custom mode."))
    tools = fields.List(
        fields.String(validate=_known_tool),
        load_default=None,
        validate=validate.Length(max=100),
        metadata=described("Null: all that the grant allows."),
    )
    max_steps = fields.Integer(
        strict=True,
        load_default=50,
        validate=validate.Range(1, MAX_STEPS),
        metadata=described("The most calls of the model in one run."),
    )
    delegates = fields.List(
        Text(),
        load_default=list,
        validate=validate.Length(max=20),
        metadata=described("The ids of agents to which this one may hand work."),
    )
    auto_approve = Flag(load_default=False, metadata=described("Run commands without asking."))


class NewAgentSchema(Schema):
    name = Text(min_length=1, required=True)
    config = fields.Nested(AgentConfigSchema, load_default=lambda: AgentConfigSchema().load({}))


class AgentSchema(Schema):
    agent_id = fields.String(attribute="id", required=True)
    name = fields.String(required=True)
    config = fields.Nested(AgentConfigSchema, required=True)
    created_at = fields.DateTime(required=True)


class AgentQuery(PageQuery):
    workspace_id = Text()


class TaskSchema(Schema):
    input = fields.String(required=True, validate=[validate.Length(min=1), _TEXT])


class NewRunSchema(TaskSchema):
    workspace_id = Text(min_length=1, load_default=None, metadata=described("Not the agent's."))


class RunQuery(AgentQuery):
    agent_id = Text()
    status = fields.String(validate=validate.OneOf([status.value for status in RunStatus]))


class StepQuery(PageQuery):
    discarded = fields.Boolean(
        load_default=False, metadata=described("Also the steps that a restore set aside.")
    )


class StepSchema(Schema):
    step_id = fields.String(required=True)
    number = fields.Integer(required=True)
    type = fields.String(required=True, validate=validate.OneOf(["model", "tool"]))
    status = fields.String(required=True, validate=validate.OneOf([s.value for s in StepStatus]))
    created_at = fields.String(required=True, metadata={"format": "date-time"})
    discarded = fields.Boolean()
    content = fields.String(metadata=described("model: what it said."))
    tool_calls = fields.List(fields.Dict(), metadata=described("model: id, name, arguments."))
    usage = fields.Dict(metadata=described("model: tokens."))
    truncated = fields.Boolean(metadata=described("model: it was cut off."))
    call_id = fields.String(metadata=described("tool: which of the model's calls."))
    name = fields.String(metadata=described("tool: which one."))
    arguments = fields.Raw(metadata=described("tool: an object, or the text if it was broken."))
    result = fields.Dict(metadata=described("tool: what it returned."))
    error = fields.Dict(metadata=described("tool: code and message."))
    delegated_run_id = fields.String()


class PendingCallSchema(Schema):
    step_id = fields.String(required=True, metadata=described("Pass it to approve or reject."))
    run_id = fields.String(required=True, metadata=described("This run, or one it delegated to."))
    name = fields.String(required=True)
    arguments = fields.Dict(required=True)


class RunSummarySchema(Schema):
    run_id = fields.String(attribute="id", required=True)
    agent_id = fields.String(required=True)
    agent_name = fields.String(required=True)
    workspace_id = fields.String(allow_none=True)
    parent_run_id = fields.String(attribute="parent_id", allow_none=True)
    title = fields.String(required=True, metadata=described("How its input begins."))
    status = fields.String(required=True, validate=validate.OneOf([s.value for s in RunStatus]))
    error = fields.Dict(allow_none=True, metadata=described("Why it failed: code and message."))
    created_at = fields.DateTime(required=True)
    updated_at = fields.DateTime(required=True)


class RunSchema(RunSummarySchema):
    input = fields.String(allow_none=True)
    output = fields.String(allow_none=True)
    pending = fields.Nested(PendingCallSchema, allow_none=True)
    steps = fields.List(fields.Nested(StepSchema), required=True)
    next_cursor = fields.String(allow_none=True, metadata=described("For more steps."))
    content_withheld = fields.Boolean(metadata=described("The workspace is revoked."))


class ApprovalSchema(Schema):
    step_id = Text(load_default=None, metadata=described("The `pending.step_id` that you saw."))


class RejectionSchema(ApprovalSchema):
    reason = fields.String(
        load_default=None,
        validate=validate.Length(max=10_000),
        metadata=described("For the model."),
    )


class NothingSchema(Schema):
    pass


class CheckpointSchema(Schema):
    number = fields.Integer(required=True, metadata=described("Its last step. 0 is the start."))
    created_at = fields.DateTime(required=True)
