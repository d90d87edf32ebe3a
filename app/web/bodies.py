"""A request: no part of its body can pass for the whole, and no query for another."""

from functools import cached_property
from typing import IO, Any
from urllib.parse import unquote_to_bytes

import flask
from gunicorn.http.errors import ParseException

from app.errors import Invalid

_BROKEN = "The body broke off, stalled or was badly chunked. Nothing was changed: send it again."


class _Body:
    def __init__(self, source: IO[bytes], declared: int) -> None:
        self._source, self._missing = source, declared

    def read(self, size: int) -> bytes:
        try:
            data = self._source.read(size)
        except (OSError, ParseException) as error:
            raise Invalid(_BROKEN) from error
        self._missing -= len(data)
        if len(data) < size and self._missing > 0:
            raise Invalid(_BROKEN)
        return data


class Request(flask.Request):
    @cached_property
    def args(self) -> Any:
        # Werkzeug would leave such bytes percent-encoded, and a path would then name another file.
        try:
            unquote_to_bytes(self.query_string).decode()
            return super().args
        except UnicodeError as error:
            raise Invalid("Encode the query as UTF-8. Spell a path as a listing does.") from error

    @cached_property
    def stream(self) -> Any:
        return _Body(super().stream, self.content_length or 0)
