"""Requests, with every failure turned into a PaddockError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from app.client import errors
from app.client.results import Page

Value = TypeVar("Value")

# For what the server itself bounds: a command, or a transfer of any size.
PATIENT = httpx.Timeout(10, read=None, write=None)


class _Fault(msgspec.Struct):
    code: str
    message: str
    details: Any = None


def quoted(path: str) -> str:
    """As a part of a URL. httpx would resolve `..`, and so ask for another route."""
    return "/".join(
        part.replace(".", "%2E") if part in (".", "..") else quote(part) for part in path.split("/")
    )


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def decoded(data: bytes, kind: type[Value]) -> Value:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        message = f"The answer is not what Paddock sends ({error}). Check the URL."
        raise errors.PaddockError(message, "unexpected_answer") from error


def error_from(body: bytes, status: int = 0) -> errors.PaddockError:
    try:
        fault = msgspec.json.decode(body, type=dict[str, _Fault])["error"]
    except (msgspec.DecodeError, KeyError):
        fault = _Fault(
            "unexpected_answer", f"Status {status} came, not from Paddock. Check the URL."
        )
    kind = errors.BY_STATUS.get(status, errors.PaddockError)
    return kind(fault.message, fault.code, status, fault.details)


class Transport:
    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    @contextmanager
    def stream(self, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, url, **options) as response:
                if not response.is_success:
                    error = error_from(response.read(), response.status_code)
                    wait = response.headers.get("Retry-After", "")
                    if isinstance(error, errors.TooMany) and wait.isdecimal():
                        error.retry_after = int(wait)
                    raise error
                yield response
        except httpx.RequestError as error:
            message = f"No answer from {self.http.base_url} ({error}). Is Paddock running there?"
            raise errors.ConnectionFailed(message, "connection_failed") from error

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        with self.stream(method, url, **options) as response:
            response.read()
        return response

    def call(self, kind: type[Value], method: str, url: str, **options: Any) -> Value:
        return decoded(self.send(method, url, **options).content, kind)

    def every(self, kind: type[Page[Value]], url: str, **query: Any) -> Iterator[Value]:
        """The items of all pages, each fetched when it is reached."""
        page = self.call(kind, "GET", url, params=given(**query))
        yield from page.items
        while page.next_cursor:
            page = self.call(kind, "GET", url, params=given(**query, cursor=page.next_cursor))
            yield from page.items
        if page.truncated:
            raise errors.TooLarge(page.notice or "The list stopped early.", "list_truncated")
