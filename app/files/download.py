"""A file, or one range of it, as an attachment."""

import os
from collections.abc import Iterator
from contextlib import ExitStack

from flask import Response, request
from werkzeug.datastructures import ContentRange
from werkzeug.exceptions import RequestedRangeNotSatisfiable

from app.files import beneath, names, reading, transfer, versions
from app.workspaces.recheck import while_allowed
from app.workspaces.workspace import Workspace


def respond(workspace: Workspace, given: str) -> Response:
    with ExitStack() as stack:
        path, fd, size = stack.enter_context(reading.opened(workspace, given))
        modified, etag = os.fstat(fd).st_mtime_ns, versions.etag(fd)
        part = _wanted_range(size, etag)
        start, stop = part or (0, size)
        if request.method != "HEAD":
            reading.require_readable(workspace, path, stop - start, "Get it in parts, with `Range`")
        filename = names.shown(path).rpartition("/")[2]
        headers = transfer.attachment_headers(filename, reading.screened(workspace, fd, size))
        headers |= {"ETag": etag, "Accept-Ranges": "bytes", "Content-Length": str(stop - start)}
        if part:
            headers["Content-Range"] = ContentRange("bytes", start, stop, size).to_header()
        body = _body(workspace, fd, start, stop - start, modified)
        response = Response(body, 206 if part else 200, headers, "application/octet-stream")
        response.call_on_close(stack.pop_all().close)
        return response


def _wanted_range(size: int, etag: str) -> tuple[int, int] | None:
    """None for the whole file, which RFC 9110 lets stand in for several ranges."""
    wanted = request.range
    if not wanted or wanted.units != "bytes" or len(wanted.ranges) != 1:
        return None
    if request.headers.get("If-Range", etag) != etag:
        return None
    start, stop = wanted.ranges[0]
    start = max(size + start, 0) if start < 0 else start
    if start >= size:
        raise RequestedRangeNotSatisfiable(size, description=f"The file has only {size} bytes.")
    return start, min(stop or size, size)


def _body(workspace: Workspace, fd: int, start: int, count: int, modified: int) -> Iterator[bytes]:
    """Raising here drops the connection: the one way left to say that a download is not whole."""
    for chunk in while_allowed(workspace, beneath.chunks(fd, start, count)):
        if workspace.dlp_mode == "deny" and os.fstat(fd).st_mtime_ns != modified:
            raise ConnectionAbortedError("The file changed after DLP had seen it.")
        count -= len(chunk)
        yield chunk
    if count:
        raise ConnectionAbortedError("The file shrank during its download.")
