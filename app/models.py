"""What all tables share."""

import os
import re
import time
import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, String, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

ID = String(36)
_ID_FORM = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """A version 7 UUID. Ids sort by age, so a list can be paged by them."""
    milliseconds, rest = divmod(time.time_ns(), 10**6)
    stamp = milliseconds << 16 | 0x7000 | rest * 4096 // 10**6
    return str(uuid.UUID(int=stamp << 64 | 1 << 63 | int.from_bytes(os.urandom(8)) >> 2))


def is_id(text: str) -> bool:
    return _ID_FORM.fullmatch(text) is not None


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no zone, so both databases hold UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: UtcTime,
        list[str]: JSON(none_as_null=True),
        dict[str, Any]: JSON(none_as_null=True),
    }


class TenantOwned:
    """Such a table's migration must call `migrations.security.isolate`."""

    tenant_id: Mapped[str] = mapped_column(ID, ForeignKey("tenants.id"))
