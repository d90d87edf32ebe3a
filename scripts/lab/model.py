"""A chat endpoint on loopback that says what it is told to, in the OpenAI format.

model = lab.enter_context(ScriptedModel())
stack = lab.stack("sqlite", **model.settings)
script = model.script(calls("shell_exec", command="ls"), "Done.")
# Send `script.prompt` within a query or a run's input. `script.requests` is what arrived.
"""

import json
import re
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_MARK = re.compile(r"script-[0-9a-f]{32}")
USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


@dataclass
class Raw:
    """A reply that is sent as it is."""

    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Script:
    """A turn is a text, what `calls` makes, a Raw, or a function from the request to one of those.

    The number of the model's messages in a request picks its turn, so a request that is repeated
    gets the same one. The last turn repeats for ever.
    """

    turns: Sequence[Any]
    prompt: str = field(default_factory=lambda: f"script-{uuid.uuid4().hex}")
    requests: list[dict[str, Any]] = field(default_factory=list)

    def turn_for(self, request: dict[str, Any]) -> Any:
        self.requests.append(request)
        said = sum(message["role"] == "assistant" for message in request["messages"])
        turn = self.turns[min(said, len(self.turns) - 1)]
        return turn(request) if callable(turn) else turn


def calls(name: str, raw_arguments: Any = None, /, **arguments: Any) -> list[dict[str, Any]]:
    """A turn that calls a tool. Add several together for a turn that calls them all."""
    text = json.dumps(arguments) if raw_arguments is None else raw_arguments
    function = {"name": name, "arguments": text}
    return [{"id": f"call_{uuid.uuid4().hex[:9]}", "type": "function", "function": function}]


class ScriptedModel(ThreadingHTTPServer):
    key = "scripted-model-key"
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scripts: dict[str, Script] = {}
        self.settings = {
            "PADDOCK_MODEL_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "PADDOCK_MODEL": "scripted",
            "PADDOCK_MODEL_KEY": self.key,
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, *turns: Any) -> Script:
        script = Script(turns)
        self.scripts[script.prompt] = script
        return script

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill the caller.
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        reply = self._reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(reply.body))}
        for header in (usual | reply.headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.body)

    def _reply(self, request: dict[str, Any]) -> Raw:
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            return Raw(b"{}", 401)
        asked = next(m["content"] for m in request["messages"] if m["role"] == "user")
        mark = _MARK.search(asked)
        if self.path != "/v1/chat/completions" or not mark:
            return Raw(b"{}", 404)
        if not _calls_are_answered(request["messages"]):
            return Raw(b"{}", 400)
        turn = self.server.scripts[mark[0]].turn_for(request)
        if isinstance(turn, Raw):
            return turn
        return _streamed(turn) if request.get("stream") else _whole(turn)


def _calls_are_answered(messages: list[dict[str, Any]]) -> bool:
    """What real servers insist on: a call has JSON arguments, and its result comes next."""
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if not waiting or waiting.pop(0) != message["tool_call_id"]:
                return False
        elif waiting:
            return False
        for call in message.get("tool_calls", ()):
            json.loads(call["function"]["arguments"])
            waiting.append(call["id"])
    return not waiting


def _whole(turn: str | list[Any]) -> Raw:
    if isinstance(turn, str):
        choice: dict[str, Any] = {"message": {"content": turn}, "finish_reason": "stop"}
    else:
        choice = {"message": {"content": None, "tool_calls": turn}, "finish_reason": "tool_calls"}
    choice["message"]["role"] = "assistant"
    body = {"object": "chat.completion", "choices": [{"index": 0, **choice}], "usage": USAGE}
    return Raw(json.dumps(body).encode())


def events(*chunks: Any) -> Raw:
    lines = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"]
    return Raw("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def delta(text: str | None, finish_reason: str | None = None) -> dict[str, Any]:
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish_reason}
    return {"object": "chat.completion.chunk", "choices": [choice]}


def _streamed(text: str) -> Raw:
    pieces = [delta(text[start : start + 5]) for start in range(0, len(text), 5)]
    return events(*pieces, delta(None, "stop"), {"choices": [], "usage": USAGE})
