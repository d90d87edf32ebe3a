"""What the OpenAPI document says of every operation."""

from http import HTTPStatus
from typing import Any

_ERRORS = (400, 401, 403, 404, 409, 413, 414, 422, 429, 503)
_ERRORS_OF_CHANGES = (412, 507)
_EVENT = {
    "type": "object",
    "required": ["data"],
    "properties": {name: {"type": "string"} for name in ("id", "event", "data")},
}


def complete(doc: dict[str, Any], info: dict[str, Any], method: str, **_: Any) -> dict[str, Any]:
    """Errors come from the guard and from shared services, so any operation may give any."""
    manual, responses = info.get("manual_doc", {}), doc.setdefault("responses", {})
    for response in responses.values():
        if isinstance(response, dict) and "text/event-stream" in response.get("content", {}):
            response["content"]["text/event-stream"]["schema"] = _EVENT
    keyless = manual.get("security") == []
    statuses = [503] if keyless else [*_ERRORS, *(() if method == "get" else _ERRORS_OF_CHANGES)]
    own = manual.get("responses", {})
    responses.update({status: HTTPStatus(status).name for status in statuses if status not in own})
    return doc
