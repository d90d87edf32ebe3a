from typing import get_args

from marshmallow import Schema, fields, validate

from app.fields import described
from sandboxd.protocol.commands import ENV_NAME, MAX_OUTPUT_BYTES, MAX_TIMEOUT, Ending

MODEL_OUTPUT_BYTES = 30_000


class CommandOptions(Schema):
    timeout = fields.Float(
        load_default=30,
        allow_none=True,
        metadata=described(f"Seconds, 1 to {MAX_TIMEOUT}. Then the command is killed."),
    )
    stdin = fields.String(allow_none=True, metadata=described("Text for standard input."))
    env = fields.Dict(
        keys=fields.String(validate=validate.Regexp(ENV_NAME, error="Not a variable's name.")),
        values=fields.String(),
        allow_none=True,
        validate=validate.Length(max=1000),
        metadata=described("More environment variables."),
    )
    directory = fields.String(
        allow_none=True, metadata=described("Where to start, relative to the workspace's root.")
    )
    max_output_bytes = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(min=0),
        metadata=described(
            f"Kept of each stream, as its head and tail. At most {MAX_OUTPUT_BYTES}."
        ),
    )


class ShellExecSchema(CommandOptions):
    command = fields.String(required=True, metadata=described("A POSIX sh command line or script."))


class CodeExecSchema(CommandOptions):
    code = fields.String(required=True, metadata=described("Python source."))


class CommandResultSchema(Schema):
    status = fields.String(required=True, validate=validate.OneOf(get_args(Ending)))
    exit_code = fields.Integer(allow_none=True, metadata=described("Null if it was stopped."))
    stdout = fields.String()
    stderr = fields.String()
    stdout_truncated = fields.Boolean()
    stderr_truncated = fields.Boolean()
    duration_ms = fields.Float()
    sensitivity = fields.List(fields.Dict(), metadata=described("What DLP found, where it is on."))
