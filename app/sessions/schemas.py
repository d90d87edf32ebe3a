import signal
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validate

from app.commands.schemas import CommandResultSchema, ShellExecSchema
from app.fields import Flag, described
from sandboxd.protocol.commands import Ending


class SessionSchema(Schema):
    session_id = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["running", "ended", "lost"]))
    end_reason = fields.String(allow_none=True)
    host = fields.String(metadata=described("The host that its requests must reach."))
    key_id = fields.String(metadata=described("It ends with this key."))
    for_jobs = fields.Boolean(metadata=described("Opened by the job tools."))
    created_at = fields.DateTime()
    command_ids = fields.List(fields.String())


class SizeSchema(Schema):
    rows = fields.Integer(required=True, strict=True, validate=validate.Range(1, 65535))
    cols = fields.Integer(required=True, strict=True, validate=validate.Range(1, 65535))


class LongCommandSchema(ShellExecSchema):
    timeout = fields.Float(
        allow_none=True,
        metadata=described("Seconds. Default: 30 if waited for, and otherwise the session's life."),
    )


class NewCommandSchema(LongCommandSchema):
    wait = Flag(load_default=True)
    lossless = Flag(
        load_default=False,
        metadata=described("With wait=false: the command waits for a slow reader of its output."),
    )
    pty = fields.Nested(SizeSchema, allow_none=True)


class CommandStateSchema(CommandResultSchema):
    command_id = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["running", *get_args(Ending)]))


class InputSchema(Schema):
    text = fields.String(load_default="")
    eof = Flag(load_default=False)


class _Signal(fields.Field[signal.Signals]):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> signal.Signals:
        try:
            if type(value) is int:
                return signal.Signals(value)
            return signal.Signals["SIG" + str(value).upper().removeprefix("SIG")]
        except (KeyError, ValueError):
            raise ValidationError("Not a signal. Try SIGINT, SIGTERM or SIGKILL.") from None


class SignalSchema(Schema):
    signal = _Signal(
        required=True, metadata={"type": ["string", "integer"], "examples": ["SIGINT"]}
    )
