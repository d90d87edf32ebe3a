"""A request's body, of which no part can pass for the whole."""

from functools import cached_property
from typing import IO, Any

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
    def stream(self) -> Any:
        return _Body(super().stream, self.content_length or 0)
