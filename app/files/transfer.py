"""Exact bytes over HTTP, in bounded memory."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

import msgspec
from flask import request

from app.files.reading import Sensitivity

SENSITIVITY_HEADER = "X-Paddock-Sensitivity"

_CHUNK = 2**18


def received() -> Iterator[bytes]:
    return iter(partial(request.stream.read, _CHUNK), b"")


def attachment_headers(filename: str, sensitivity: Sensitivity) -> dict[str, str]:
    """For a download that a browser saves, and never shows (RFC 6266)."""
    simple = re.sub(r"[^\w .+@=()-]", "_", filename, flags=re.ASCII)
    encoded = "" if simple == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"Content-Disposition": f'attachment; filename="{simple}"{encoded}'}
    if sensitivity is not None:
        headers[SENSITIVITY_HEADER] = msgspec.json.encode(sensitivity).decode()
    return headers
