"""Schema fields that several features use."""

import re
from typing import Any

from marshmallow import Schema, fields, validate

from app.errors import Invalid
from app.models import is_id

MAX_PAGE = 100
_CONTROL_OR_NOT_UTF8 = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def described(text: str) -> dict[str, str]:
    """A field's `metadata`."""
    return {"description": text}


def is_plain(text: str) -> bool:
    """Unlike `str.isprintable`, this admits the spaces and joiners of every script."""
    return not _CONTROL_OR_NOT_UTF8.search(text)


def is_number(text: str) -> bool:
    """Plain digits, few enough for a database's integer."""
    return text.isascii() and text.isdecimal() and len(text) <= 18


class Text(fields.String):
    """A short string that is stored: trimmed, and free of NUL, which PostgreSQL cannot hold."""

    default_error_messages = {"nul": "Cannot hold a NUL character."}  # noqa: RUF012

    def __init__(self, max_length: int = 255, min_length: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.validators.append(validate.Length(min_length, max_length))

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, attr, data, **kwargs).strip()
        if "\0" in text:
            raise self.make_error("nul")
        return text


class Flag(fields.Boolean):
    """A JSON boolean, and nothing that merely looks like one."""

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid")
        return value


class PageQuery(Schema):
    limit = fields.Integer(
        load_default=MAX_PAGE,
        validate=validate.Range(min=1),
        post_load=lambda limit: min(limit, MAX_PAGE),
        metadata=described(f"Above {MAX_PAGE} counts as {MAX_PAGE}."),
    )
    cursor = Text(8192, load_default=None, metadata=described("A page's `next_cursor`."))


def page_of(item: type[Schema]) -> type[Schema]:
    columns: dict[str, Any] = {
        "items": fields.List(fields.Nested(item), required=True),
        "next_cursor": fields.String(required=True, allow_none=True),
    }
    return Schema.from_dict(columns, name=f"{item.__name__.removesuffix('Schema')}Page")


def id_cursor(cursor: str) -> str:
    if not is_id(cursor):
        raise bad_cursor()
    return cursor


def number_cursor(cursor: str | None) -> int:
    if cursor and not is_number(cursor):
        raise bad_cursor()
    return int(cursor or 0)


def bad_cursor() -> Invalid:
    return Invalid("cursor: Pass the `next_cursor` of the page before, unchanged.")


def last_event_id(header: str | None) -> int:
    if header and not is_number(header):
        raise Invalid("Last-Event-ID must be the id of an event of this stream.")
    return int(header or 0)


def paged(rows: Any, limit: int, by: str = "id") -> dict[str, Any]:
    """A page from rows that were fetched with `limit + 1`, in the order of the column `by`."""
    cursor = str(getattr(rows[limit - 1], by)) if rows[limit:] else None
    return {"items": rows[:limit], "next_cursor": cursor}
