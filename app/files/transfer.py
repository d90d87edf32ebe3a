"""Exact bytes over HTTP, in bounded memory."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import msgspec
from flask import Response, g, request

from app.errors import Invalid
from app.files.reading import Sensitivity

SENSITIVITY_HEADER = "X-Paddock-Sensitivity"

_CHUNK = 2**18
_DISCARD_SECONDS = 5


def received() -> Iterator[bytes]:
    """The request's body. One that breaks off raises, so that no part passes for the whole."""
    broken = Invalid("The upload broke off, and nothing was changed. Send it again.")
    size = 0
    try:
        while chunk := request.stream.read(_CHUNK):
            size += len(chunk)
            yield chunk
    except OSError as error:
        raise broken from error
    if size < (request.content_length or 0):
        raise broken


def discard_refused_body(response: Response) -> Response:
    """Once a refusal is sent, let its caller finish sending.

    gunicorn would drop the connection unannounced, and the caller would see a reset in place of
    this answer, or of the next.
    """
    if response.status_code < 400 or request.method != "PUT" or "caller" not in g:
        return response
    body, connection = request.stream, request.environ.get("gunicorn.socket")

    @response.call_on_close
    def discard() -> None:
        if connection:
            deadline = time.monotonic() + _DISCARD_SECONDS
            with suppress(OSError):
                connection.settimeout(_DISCARD_SECONDS)
                while time.monotonic() < deadline and body.read(2**14):
                    pass
                connection.settimeout(None)

    return response


def attachment_headers(filename: str, sensitivity: Sensitivity) -> dict[str, str]:
    """For a download that a browser saves, and never shows (RFC 6266)."""
    simple = re.sub(r"[^\w .+@=()-]", "_", filename, flags=re.ASCII)
    encoded = "" if simple == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"Content-Disposition": f'attachment; filename="{simple}"{encoded}'}
    if sensitivity is not None:
        headers[SENSITIVITY_HEADER] = msgspec.json.encode(sensitivity).decode()
    return headers
