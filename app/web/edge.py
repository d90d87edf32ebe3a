"""Where errors become HTTP, and every answer gets its protective headers."""

import logging
import time
from contextlib import suppress

from flask import Flask, Response, g, jsonify, request
from gunicorn.http.errors import ParseException
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import HTTPException

from app.audit import service as audit
from app.errors import ApiError, TooMany, Unauthorized
from app.web.pacing import PacedSocket
from sandboxd import logs

log = logging.getLogger(__name__)

# Where in the WSGI environment a request's summary waits for the log and the metrics.
SUMMARY = "paddock.summary"

_HEADERS = (
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
)
_DISCARD_SECONDS = 5
_REFUSALS = FixedWindowRateLimiter(MemoryStorage())
_PROMPT_REFUSALS = RateLimitItemPerSecond(20)
_PLAIN_MESSAGES = {404: "No such route. /docs lists them."}


def install(app: Flask) -> None:
    app.register_error_handler(ApiError, _api_error)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _fault)
    app.after_request(_protect)
    app.after_request(_discard_refused_body)
    app.after_request(_summarise)


def _api_error(error: ApiError) -> Response:
    g.error_code = error.code
    if "caller" in g:
        operation = f"{request.method} {request.url_rule}"
        changing = request.method not in ("GET", "HEAD")
        audit.record_error(g.caller, error, operation, g.get("workspace_id"), changing)
    if error.status >= 500:
        cause = getattr(error.__cause__, "orig", error.__cause__)
        log.warning("%s: %s", error.code, type(cause).__name__ if cause else error.message)
    response = jsonify(error.body())
    response.status_code = error.status
    if isinstance(error, TooMany):
        response.headers["Retry-After"] = str(error.retry_after)
        _slow_a_flood()
    if isinstance(error, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _slow_a_flood() -> None:
    """A refusal costs as much as a small answer, and a client that waits for one sends no more."""
    client = request.environ.get("gunicorn.socket")
    if isinstance(client, PacedSocket) and not _REFUSALS.hit(_PROMPT_REFUSALS):
        client.withheld = bytearray()


def _http_error(error: HTTPException) -> Response:
    status = error.code or 500
    message = _PLAIN_MESSAGES.get(status) or error.description or error.name
    response = jsonify(ApiError(message, error.name.lower().replace(" ", "_")).body())
    response.status_code = status
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _fault(error: Exception) -> tuple[Response, int]:
    log.error("%s %s failed", request.method, request.url_rule, exc_info=error)
    return jsonify(ApiError("The service failed. Its log has the cause.").body()), 500


def _protect(response: Response) -> Response:
    present = {name for name, _ in response.headers}
    response.headers.extend(header for header in _HEADERS if header[0] not in present)
    return response


def _discard_refused_body(response: Response) -> Response:
    """Once a refusal is sent, let a known caller finish sending.

    gunicorn would drop the connection unannounced, and the caller would see a reset in place of
    this answer, or of the next.
    """
    if response.status_code < 400 or "caller" not in g or "gunicorn.socket" not in request.environ:
        return response
    body = request.environ["wsgi.input"]

    @response.call_on_close
    def discard() -> None:
        deadline = time.monotonic() + _DISCARD_SECONDS
        with suppress(OSError, ParseException):
            while time.monotonic() < deadline and body.read(2**14):
                pass

    return response


def _summarise(response: Response) -> Response:
    response.headers.add("X-Request-Id", logs.request_id.get())
    # Each use of Flask's proxies costs a microsecond.
    current, known = request._get_current_object(), g.__dict__  # type: ignore[attr-defined]
    summary = {"route": current.url_rule.rule if current.url_rule else ""}
    if caller := known.get("caller"):
        summary.update(tenant_id=caller.tenant_id, key_id=caller.key.id)
    if workspace := (current.view_args or {}).get("workspace"):
        summary["workspace_id"] = workspace.id
    if code := known.get("error_code"):
        summary["code"] = code
    current.environ[SUMMARY] = summary
    return response
