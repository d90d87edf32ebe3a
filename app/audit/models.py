from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, Integer
from sqlalchemy.orm import Mapped, mapped_column

from app.models import ID, Base, TenantOwned


class AuditEvent(TenantOwned, Base):
    __tablename__ = "audit_events"
    __table_args__ = (
        Index(None, "tenant_id", "id"),
        Index(None, "tenant_id", "workspace_id", "id"),
        {"implicit_returning": False},
    )

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    at: Mapped[datetime]
    key_id: Mapped[str | None] = mapped_column(ID)  # None: the operator, or the service itself
    workspace_id: Mapped[str | None] = mapped_column(ID)
    action: Mapped[str]
    outcome: Mapped[str]
    detail: Mapped[dict[str, Any]]
