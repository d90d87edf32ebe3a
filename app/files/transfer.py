"""Exact bytes over HTTP, in bounded memory."""

import re
from collections.abc import Iterator
from urllib.parse import quote

import msgspec
from flask import request

from app.errors import Invalid
from app.files.reading import Sensitivity

SENSITIVITY_HEADER = "X-Paddock-Sensitivity"

_CHUNK = 2**18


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


def attachment_headers(filename: str, sensitivity: Sensitivity) -> dict[str, str]:
    """For a download that a browser saves, and never shows (RFC 6266)."""
    simple = re.sub(r"[^\w .+@=()-]", "_", filename, flags=re.ASCII)
    encoded = "" if simple == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"Content-Disposition": f'attachment; filename="{simple}"{encoded}'}
    if sensitivity is not None:
        headers[SENSITIVITY_HEADER] = msgspec.json.encode(sensitivity).decode()
    return headers
