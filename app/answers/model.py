"""The one caller of the model's endpoint. The SDK is slow to import, so that waits for a use."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta, Struct

from app.answers.config import model_settings
from app.errors import ApiError, TooMany

if TYPE_CHECKING:
    import openai

MAX_REPLY_BYTES = 4 * 2**20
MAX_CALLS = 64
_PATH = "/chat/completions"

Message = dict[str, Any]


class ModelFault(ApiError):
    status, code = 502, "model_malformed_reply"


class ModelTimeout(ApiError):
    status, code = 504, "model_timeout"


class Function(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None  # JSON text, though some servers parse it


class ToolCall(Struct):
    function: Function
    id: str | None = None


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Said(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: Annotated[list[ToolCall], Meta(max_length=MAX_CALLS)] | None = None


class _Choice(Struct):
    message: _Said
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: Usage | None = None


class _ChunkChoice(Struct):
    delta: _Said | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_ChunkChoice] | None = None  # The chunk that carries the usage has none.
    usage: Usage | None = None


@dataclass
class Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    finish_reason: str | None = None

    @property
    def truncated(self) -> bool:
        return self.finish_reason in ("length", "content_filter")


@cache
def client(retries: int = 0) -> "openai.OpenAI":
    given = model_settings()
    given.require()
    import openai

    # With no key given, the SDK would send OPENAI_API_KEY to whichever endpoint this is.
    return openai.OpenAI(
        base_url=given.url, api_key=given.key or "none", timeout=given.timeout, max_retries=retries
    )


def complete(messages: list[Message], tools: list[Any] | None = None, retries: int = 0) -> Reply:
    body = {"model": model_settings().name, "messages": messages}
    with _explained():
        # The SDK's typed method would walk the whole conversation again at every step.
        data = client(retries).post(
            _PATH, cast_to=str, body=body | ({"tools": tools} if tools else {})
        )
        _check_size(len(data))
        completion = msgspec.json.decode(data, type=_Completion)
    choice = completion.choices[0]
    said = choice.message
    text, calls = said.content or said.refusal or "", said.tool_calls or []
    return Reply(text, calls, completion.usage or Usage(), choice.finish_reason)


def stream(messages: list[Message], reply: Reply) -> Generator[str, None, None]:
    """The text as it comes, which is also gathered in `reply`."""
    sdk, given = client(), model_settings()
    import openai

    deadline = time.monotonic() + given.timeout
    body = {"model": given.name, "messages": messages}
    body |= {"stream": True, "stream_options": {"include_usage": True}}  # type: ignore[dict-item]
    with (
        _explained(),
        sdk.post(
            _PATH, cast_to=object, body=body, stream=True, stream_cls=openai.Stream[object]
        ) as chunks,
    ):
        parts, size = [], 0
        for raw in chunks:
            if time.monotonic() > deadline:
                raise _timed_out()
            chunk = msgspec.convert(raw, _Chunk)
            reply.usage = chunk.usage or reply.usage
            for choice in (chunk.choices or [])[:1]:
                reply.finish_reason = choice.finish_reason or reply.finish_reason
                if text := choice.delta and (choice.delta.content or choice.delta.refusal):
                    _check_size(size := size + len(text.encode()))
                    parts.append(text)
                    yield text
    if not reply.finish_reason:
        raise ModelFault("The model's stream ended before its answer did. Try again.")
    reply.text = "".join(parts)


def _check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise ModelFault(f"The model's reply is over {MAX_REPLY_BYTES} bytes. Ask for less.")


def _timed_out() -> ModelTimeout:
    return ModelTimeout(
        f"The model took over {model_settings().timeout} seconds. Try again, ask for less, or have "
        "the operator raise PADDOCK_MODEL_TIMEOUT."
    )


@contextmanager
def _explained() -> Iterator[None]:
    """In our own words: an endpoint's can quote its URL, the key or the prompt."""
    import openai

    try:
        yield
    except openai.APITimeoutError:
        raise _timed_out() from None
    except openai.APIConnectionError as error:
        message = (
            "The model's endpoint cannot be reached, or hung up. Try again, or tell the operator."
        )
        raise ModelFault(message, "model_unavailable") from error
    except openai.APIStatusError as error:
        raise _refusal(error.status_code, error.response.headers.get("Retry-After", "")) from None
    except openai.APIError:
        raise ModelFault("The model failed part-way. Try again.", "model_unavailable") from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ModelFault(
            f"The model's reply is not a valid chat completion with at most {MAX_CALLS} tool "
            "calls. Try again, or have the operator check PADDOCK_MODEL_URL."
        ) from error


def _refusal(status: int, retry_after: str) -> ApiError:
    if status == 429:
        error = TooMany("The model's rate limit or quota is used up. Wait.", "model_rate_limited")
        error.retry_after = int(retry_after[:6]) if retry_after.isdecimal() else 1
        return error
    if status >= 500:
        return ModelFault(f"The model failed (HTTP {status}). Try again.", "model_unavailable")
    remedy = {
        401: "The operator should check PADDOCK_MODEL_KEY.",
        403: "The operator should check PADDOCK_MODEL_KEY.",
        404: "The operator should check PADDOCK_MODEL, and that PADDOCK_MODEL_URL ends as in /v1.",
    }.get(
        status,
        "It may be too long for the model (send less, or have the operator lower "
        "PADDOCK_MODEL_CONTEXT_CHARS), or the server may not have tool calls turned on.",
    )
    return ModelFault(f"The model refused the request (HTTP {status}). {remedy}", "model_refused")
