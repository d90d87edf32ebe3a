"""Background jobs: commands in a session that the caller never has to manage."""

import time
from typing import Any

from marshmallow import Schema, fields, validate

from app.auth.caller import Scope
from app.commands.schemas import MODEL_OUTPUT_BYTES
from app.fields import described
from app.sessions import commands, service
from app.sessions.output import Reader
from app.sessions.schemas import LongCommandSchema
from app.tools.tool import Call, Tool
from sandboxd.protocol.commands import MAX_OUTPUT_BYTES, MAX_TIMEOUT

_STREAMS = ("stdout", "stderr")


class JobStartSchema(LongCommandSchema):
    timeout = fields.Float(allow_none=True, metadata=described("Seconds. Default: up to 24 hours."))


class JobSchema(Schema):
    job_id = fields.String(required=True, metadata=described("From job_start."))


class JobOutputSchema(JobSchema):
    after = fields.Integer(
        load_default=0,
        allow_none=True,
        validate=validate.Range(min=0),
        metadata=described("The last answer's `next`, to get only what is new."),
    )
    wait = fields.Float(
        load_default=0,
        allow_none=True,
        validate=validate.Range(0, MAX_TIMEOUT),
        metadata=described("Seconds to wait for the job to end."),
    )
    max_output_bytes = fields.Integer(
        allow_none=True,
        validate=validate.Range(1, MAX_OUTPUT_BYTES),
        metadata=described("Kept of each stream's end."),
    )


class JobStateSchema(JobSchema):
    status = fields.String(required=True)
    exit_code = fields.Integer(allow_none=True)


class JobOutputResultSchema(JobStateSchema):
    stdout = fields.String()
    stderr = fields.String()
    stdout_truncated = fields.Boolean()
    stderr_truncated = fields.Boolean()
    duration_ms = fields.Float()
    sensitivity = fields.List(fields.Dict())
    next = fields.Integer()


def _handle(call: Call, job_id: str) -> commands.Handle:
    session_id, _, command_id = job_id.partition(".")
    return commands.Handle(call.workspace, session_id, command_id)


def _state(job_id: str, state: dict[str, Any]) -> dict[str, Any]:
    return {"job_id": job_id, "status": state["status"], "exit_code": state["exit_code"]}


def start(call: Call, stdin: str | None = None, **arguments: Any) -> dict[str, Any]:
    call.workspace.require_execution()
    session_id = service.for_jobs(call.workspace)
    state = commands.start(call, session_id, wait=False, stdin=stdin or "", **arguments)
    return _state(f"{session_id}.{state['command_id']}", state)


def output(
    call: Call,
    job_id: str,
    after: int | None,
    wait: float | None,
    max_output_bytes: int | None = None,
) -> dict[str, Any]:
    limit = max_output_bytes or (MODEL_OUTPUT_BYTES if call.for_model else MAX_OUTPUT_BYTES)
    handle, after = _handle(call, job_id), after or 0
    reader, deadline = Reader(handle, after), time.monotonic() + (wait or 0)
    result = {"job_id": job_id, "status": "running", "exit_code": None, "next": after}
    tails, cut = dict.fromkeys(_STREAMS, b""), set[str]()
    while True:
        for event in reader.next_events(max(0, deadline - time.monotonic())):
            if event.name == "exit":
                result |= event.data
                break
            result["next"] = event.id
            if event.name == "gap":
                cut.update(_STREAMS)
                continue
            whole = tails[event.name] + event.data["text"].encode()
            tails[event.name] = whole[-limit:]
            if len(whole) > limit:
                cut.add(event.name)
        if reader.ended or time.monotonic() >= deadline or (call.cancelled and call.cancelled()):
            break
    if reader.ended and result["status"] == "running":  # `after` lay past the end.
        result |= _state(job_id, handle.state())
    for name, tail in tails.items():
        result |= {name: tail.decode(errors="ignore"), f"{name}_truncated": name in cut}
    return result


def stop(call: Call, job_id: str) -> dict[str, Any]:
    return _state(job_id, _handle(call, job_id).stop())


TOOLS = [
    Tool(
        "job_start",
        "Start a server or a long build in the background, and return its job_id at once. Your "
        "jobs share /tmp and localhost, which shell_exec does not: call a server from another job.",
        Scope.EXECUTE,
        JobStartSchema(),
        JobStateSchema,
        start,
    ),
    Tool(
        "job_output",
        "Get a job's status and the end of its output, after waiting for it to finish if asked.",
        Scope.EXECUTE,
        JobOutputSchema(),
        JobOutputResultSchema,
        output,
        read_only=True,
    ),
    Tool(
        "job_stop",
        "Kill a job and every process that it started.",
        Scope.EXECUTE,
        JobSchema(),
        JobStateSchema,
        stop,
    ),
]
