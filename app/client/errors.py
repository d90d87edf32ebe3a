"""One class for each status. `code` tells apart the causes within one."""

from typing import Any


class PaddockError(Exception):
    """`status` is 0 where no HTTP status applies."""

    def __init__(self, message: str, code: str = "", status: int = 0, details: Any = None) -> None:
        super().__init__(message)
        self.message, self.code, self.status, self.details = message, code, status, details


class ConnectionFailed(PaddockError):
    """No whole answer came. The request may still have been carried out."""


class Invalid(PaddockError):
    pass


class Unauthorized(PaddockError):
    pass


class Forbidden(PaddockError):
    pass


class NotFound(PaddockError):
    pass


class Conflict(PaddockError):
    pass


class PreconditionFailed(PaddockError):
    pass


class TooLarge(PaddockError):
    pass


class TooMany(PaddockError):
    retry_after: float = 1


class Unavailable(PaddockError):
    pass


class NoSpace(PaddockError):
    pass


BY_STATUS: dict[int, type[PaddockError]] = {
    400: Invalid,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    412: PreconditionFailed,
    413: TooLarge,
    422: Invalid,
    429: TooMany,
    503: Unavailable,
    507: NoSpace,
}
