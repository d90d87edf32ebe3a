"""Server-sent events."""

from collections.abc import Iterator
from typing import Any

import msgspec
from flask import Response

from app.errors import ApiError

STILL_HERE = b": waiting\n\n"  # Only a write shows that the reader has gone.


def event(name: str, data: Any, number: int | None = None) -> bytes:
    head = b"" if number is None else b"id: %d\n" % number
    return head + b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))


def response(events: Iterator[bytes]) -> Response:
    """An error before the first event is an ordinary one. A later one is an `error` event."""
    first = next(events)

    def body() -> Iterator[bytes]:
        try:
            yield first
            yield from events
        except ApiError as error:
            yield event("error", error.body())

    return Response(body(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
