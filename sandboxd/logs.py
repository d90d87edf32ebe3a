"""The log of every service: one JSON object a line, on standard error."""

import logging
import os
import re
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct, field

from sandboxd.host import from_environment

# Set by whoever begins a request, and sent on to sandboxd with it.
request_id: ContextVar[str] = ContextVar("request_id", default="")

_OWN_LOGGERS = ("app", "sandboxd", "scripts", "gunicorn.error")
_SECRET_SETTINGS = ("PADDOCK_MODEL_KEY", "PADDOCK_METRICS_TOKEN")
# A key, what follows `Bearer`, and a URL's password.
_SECRET_SHAPES = (r"pdk_[\w-]{20,}", r"(?<=[Bb]earer )\S+", r"(?<=://)[^\s/:@]*:[^\s/]*(?=@)")
_ENCODER = msgspec.json.Encoder()


class Settings(Struct, frozen=True):
    level: Literal["info", "warning", "error"] = field(name="PADDOCK_LOG_LEVEL", default="warning")


def set_up() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_Handler()], force=True)
    logging.captureWarnings(True)
    # Only our own say more: at `info` libraries quote URLs and statements.
    for name in _OWN_LOGGERS:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
        logger.setLevel(from_environment(Settings).level.upper())


def write(level: str, logger: str, message: str, fields: dict[str, object]) -> None:
    """One line, at a fraction of `logging`'s cost. Nothing given here is masked."""
    line = {"time": datetime.now(UTC), "level": level, "logger": logger, "message": message}
    if current := request_id.get():
        line["request_id"] = current
    with suppress(OSError):  # A full or closed log fails no request.
        os.write(2, _ENCODER.encode(line | fields) + b"\n")


class _Handler(logging.Handler):
    """Masks secrets, since the errors of libraries quote what they were given."""

    def __init__(self) -> None:
        super().__init__()
        values = filter(None, map(os.environ.get, _SECRET_SETTINGS))
        self._secrets = re.compile("|".join([*map(re.escape, values), *_SECRET_SHAPES]))

    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, object] = {}
        if record.exc_info:
            fields["traceback"] = self._clean("".join(traceback.format_exception(*record.exc_info)))
        write(record.levelname.lower(), record.name, self._clean(record.getMessage()), fields)

    def _clean(self, text: str) -> str:
        return self._secrets.sub("[masked]", text).encode(errors="backslashreplace").decode()
