"""A run's steps as the messages that the model is sent. Adding one costs the same at any length."""

from collections import deque
from typing import Any

import msgspec

from app import overrides
from app.agents.briefs import Brief
from app.agents.masking import masked
from app.answers.config import model_settings
from app.answers.model import Message, Reply
from app.errors import ApiError, Invalid
from app.models import new_id
from app.workspaces.workspace import Workspace

_LEFT_OUT = '{"left_out": "No room for this result. If you need it, ask again for a smaller part."}'


class Conversation:
    def __init__(self, brief: Brief, workspace: Workspace | None) -> None:
        self._workspace = workspace
        self.messages: list[Message] = []
        self.unanswered: deque[dict[str, Any]] = deque()  # calls
        self.answer: dict[str, Any] | None = None  # the model's last step, if it called nothing
        self._results: deque[Message] = deque()
        self._characters = 0  # of the messages
        self.size = 0  # of the steps, with all that the messages leave out
        for role, text in (("system", brief.system), ("user", brief.input)):
            if text:
                self._append({"role": role, "content": masked(workspace, text)})

    def add(self, kind: str, data: dict[str, Any]) -> None:
        self.size += len(_json(data))
        if kind == "model":
            self.unanswered = deque(data["tool_calls"])
            self.answer = None if self.unanswered else data
            self._add_reply(masked(self._workspace, data["content"]), data["tool_calls"])
        else:
            call = self.unanswered.popleft()
            outcome = data["result"] if "result" in data else {"error": data["error"]}
            self._add_result(call["id"], _json(masked(self._workspace, outcome)))

    def _add_reply(self, text: str, calls: list[dict[str, Any]]) -> None:
        message: Message = {"role": "assistant", "content": text}
        for call in calls:
            # Servers parse past arguments for their templates, and refuse any that are broken.
            given = call["arguments"] if isinstance(call["arguments"], dict) else {}
            function = {"name": call["name"], "arguments": _json(masked(self._workspace, given))}
            self._characters += len(function["arguments"])
            sent = {"id": call["id"], "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(sent)
        self._append(message)

    def _add_result(self, call_id: str, text: str) -> None:
        room = model_settings().context_characters
        text = text if len(text) <= room else _LEFT_OUT
        # The oldest results make room. What people and the model said always stays.
        while self._results and self._characters + len(text) > room:
            oldest = self._results.popleft()
            self._characters -= len(oldest["content"]) - len(_LEFT_OUT)
            oldest["content"] = _LEFT_OUT
        self._append({"role": "tool", "tool_call_id": call_id, "content": text})
        if len(text) > len(_LEFT_OUT):
            self._results.append(self.messages[-1])

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self._characters += len(message["content"])


def step_data(reply: Reply) -> dict[str, Any]:
    calls: dict[str, dict[str, Any]] = {}
    for call in reply.calls:
        # Some servers give no id, or the same to all.
        call_id = call.id if call.id and call.id not in calls else new_id()[-9:]
        arguments = _parsed(call.function.arguments)
        calls[call_id] = {"id": call_id, "name": call.function.name, "arguments": arguments}
    return {
        "content": reply.text,
        "tool_calls": list(calls.values()),
        "usage": msgspec.to_builtins(reply.usage),
        "truncated": reply.truncated,
    }


def _parsed(given: str | dict[str, Any] | None) -> dict[str, Any] | str:
    """Sound arguments as an object, and any others as the text that came."""
    text = given if isinstance(given, str) else _json(given or {})
    try:
        return checked_arguments(text)
    except ApiError:
        return text


def checked_arguments(text: str) -> dict[str, Any]:
    try:
        arguments = msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"The arguments must be one JSON object: {error}.") from error
    overrides.check_document(arguments)
    return arguments


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
