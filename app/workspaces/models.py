from datetime import datetime

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.models import ID, Base, TenantOwned


class WorkspaceResource(TenantOwned, Base):
    __tablename__ = "workspace_resources"
    __table_args__ = (Index(None, "tenant_id", "id"),)

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    name: Mapped[str]
    root_path: Mapped[str | None]  # None: managed
    root_identity: Mapped[str | None]
    mount_mode: Mapped[str]
    allow_subpaths: Mapped[list[str]]
    read_only_folders: Mapped[list[str]]
    container_target: Mapped[str]
    dlp_mode: Mapped[str]
    max_read_bytes: Mapped[int] = mapped_column(BigInteger)
    isolation: Mapped[str]
    allow_execute: Mapped[bool]
    allowed_hosts: Mapped[list[str]]
    auto_snapshot: Mapped[bool | None]  # None: wherever commands can run and write
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]
