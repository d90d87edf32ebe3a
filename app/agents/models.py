"""What tenants and models wrote is kept as JSON, which can hold a NUL where text cannot."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.models import ID, Base, TenantOwned


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    AWAITING = "awaiting_approval"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class StepStatus(StrEnum):
    AWAITING = "awaiting_approval"
    APPROVED = "approved"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


ACTIVE = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.AWAITING)
# Only a run's last step can be one of these. Any other step never changes.
OPEN = (StepStatus.AWAITING, StepStatus.APPROVED, StepStatus.RUNNING)


def _part_of(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


class Agent(TenantOwned, Base):
    __tablename__ = "agents"
    __table_args__ = (Index(None, "tenant_id", "id"),)

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    workspace_id: Mapped[str | None] = mapped_column(ID, _part_of("workspace_resources"))
    created_by: Mapped[str] = mapped_column(ID)
    name: Mapped[str]
    config: Mapped[dict[str, Any]]
    created_at: Mapped[datetime]


class Run(TenantOwned, Base):
    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "tenant_id", "id"),
        Index(None, "tenant_id", "status"),
        Index(None, "workspace_id", "id"),
        Index(None, "agent_id", "id"),
    )

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    workspace_id: Mapped[str | None] = mapped_column(ID, _part_of("workspace_resources"))
    created_by: Mapped[str] = mapped_column(ID)
    agent_id: Mapped[str] = mapped_column(ID)  # The run outlasts its agent.
    agent_name: Mapped[str]
    root_id: Mapped[str] = mapped_column(ID, index=True)  # its own id, unless it was delegated
    parent_id: Mapped[str | None] = mapped_column(ID)
    title: Mapped[str]
    brief: Mapped[dict[str, Any]]  # a `briefs.Brief`
    status: Mapped[str]
    leg: Mapped[int]  # A worker may write to the run only while this is the number it was given.
    counted_from: Mapped[int]  # max_steps counts the model's steps after this one
    output: Mapped[str | None] = mapped_column(JSON(none_as_null=True))
    error: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]


class Grant(TenantOwned, Base):
    """One for a run and all that it delegates."""

    __tablename__ = "run_grants"

    run_id: Mapped[str] = mapped_column(ID, _part_of("runs"), primary_key=True)
    workspace_id: Mapped[str | None] = mapped_column(ID)
    key_id: Mapped[str] = mapped_column(ID)
    scopes: Mapped[list[str]]


class Step(TenantOwned, Base):
    __tablename__ = "run_steps"
    __table_args__ = (UniqueConstraint("run_id", "number"),)

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    run_id: Mapped[str] = mapped_column(ID, _part_of("runs"))
    number: Mapped[int]
    type: Mapped[str]  # model or tool
    status: Mapped[str]
    data: Mapped[dict[str, Any]]
    checkpoint: Mapped[bool]  # every call that the model has made so far is answered
    shown: Mapped[bool]  # someone has been sent this call while it awaited approval
    discarded: Mapped[bool]  # an earlier checkpoint was restored
    created_at: Mapped[datetime]


class Worker(Base):
    """A sign of life. It holds nothing of any tenant's."""

    __tablename__ = "agent_workers"

    id: Mapped[str] = mapped_column(ID, primary_key=True)
    beat: Mapped[int] = mapped_column(BigInteger)
