"""JSON in and out."""

from typing import Any

import msgspec
import stringzilla
from flask import Response, request
from flask.json.provider import JSONProvider

from app.errors import Invalid, TooLarge

BODY_LIMIT = 8 * 2**20
MOST_VALUES = 50_000
_BOM = b"\xef\xbb\xbf"


class JsonProvider(JSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return msgspec.json.encode(obj, enc_hook=str).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return msgspec.json.decode(s)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        body = msgspec.json.encode(self._prepare_response_obj(args, kwargs))
        return Response(body, content_type="application/json")


def read_body(limit: int = BODY_LIMIT) -> Any:
    """The request's body as JSON, whatever type it claims: curl's default is a form's."""
    declared = request.content_length
    if declared is None and "HTTP_TRANSFER_ENCODING" not in request.environ:
        return {}
    data = b"" if (declared or 0) > limit else request.stream.read(declared or limit + 1)
    if max(declared or 0, len(data)) > limit:
        raise TooLarge(
            f"A JSON body holds at most {limit} bytes here. Send big files as artifacts."
        )
    if len(data) > MOST_VALUES and _is_crowded(data):
        raise TooLarge(f"A JSON body holds at most {MOST_VALUES} values. Send it in parts.")
    try:
        return msgspec.json.decode(data.removeprefix(_BOM)) if data else {}
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Invalid(f"The body must be JSON in UTF-8: {error}.") from error
    except RecursionError as error:
        raise Invalid("The body's JSON is nested too deeply.") from error


def _is_crowded(data: bytes) -> bool:
    """Asked before decoding, in which three bytes can become a list of sixty."""
    if _marks(data) <= MOST_VALUES:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value and its name have four quotes. Every other piece is the inside of a string.
    pieces = unescaped.split(b'"', 4 * MOST_VALUES + 2)
    return _marks(b"".join(pieces[::2])) > MOST_VALUES


def _marks(data: bytes) -> int:
    """One of these comes before each value."""
    return sum(stringzilla.count(data, mark) for mark in (b",", b"[", b"{"))
