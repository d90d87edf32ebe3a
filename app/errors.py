"""What a service raises when it will not, or cannot, do something."""

from typing import Any


class ApiError(Exception):
    """`message` names the cause and the way out. `code` defaults to the class's."""

    status = 500
    code = "internal_error"
    audited = False

    def __init__(self, message: str, code: str | None = None, details: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.details = details

    def body(self) -> dict[str, Any]:
        details = {} if self.details is None else {"details": self.details}
        return {"error": {"code": self.code, "message": self.message, **details}}


class Invalid(ApiError):
    status, code = 400, "invalid_request"


class InvalidPath(Invalid):
    code = "invalid_path"


class Unauthorized(ApiError):
    status, code = 401, "unauthorized"


class Forbidden(ApiError):
    status, code = 403, "forbidden"


class NotFound(ApiError):
    status, code = 404, "not_found"


class Conflict(ApiError):
    status, code = 409, "conflict"


class PreconditionFailed(ApiError):
    status, code = 412, "precondition_failed"


class TooLarge(ApiError):
    status, code = 413, "too_large"


class OverrideForbidden(ApiError):
    status, code = 422, "workspace_paths_and_sandbox_overrides_forbidden_use_workspace_id"


class TooMany(ApiError):
    status, code = 429, "too_many_requests"
    retry_after = 1


class Unavailable(ApiError):
    status, code = 503, "sandbox_unavailable"


class NoSpace(ApiError):
    status, code = 507, "no_space"


def invalid_fields(messages: Any) -> Invalid:
    """From marshmallow's nested messages, one that names the first few fields at fault."""

    def lines(prefix: str, node: Any) -> list[str]:
        if not isinstance(node, dict):
            return [f"{prefix.lstrip('.') or 'The body'}: {' '.join(map(str, node))}"]
        parts = {"" if key == "_schema" else f".{str(key)[:64]}": v for key, v in node.items()}
        return [line for key, inner in parts.items() for line in lines(prefix + key, inner)]

    found = lines("", messages)
    more = f" ({len(found) - 5} more)" if len(found) > 5 else ""
    return Invalid(" ".join(found[:5]) + more, details=None if more else messages)
