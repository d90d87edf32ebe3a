from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.models import ID, Base, TenantOwned


class Session(TenantOwned, Base):
    """The record of a session. The session itself lives in one host's sandboxd."""

    __tablename__ = "sessions"
    __table_args__ = (Index(None, "workspace_id", "id"),)

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    workspace_id: Mapped[str] = mapped_column(
        ID, ForeignKey("workspace_resources.id", ondelete="CASCADE")
    )
    key_id: Mapped[str] = mapped_column(ID)
    host: Mapped[str]
    for_jobs: Mapped[bool]
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    end_reason: Mapped[str | None]
