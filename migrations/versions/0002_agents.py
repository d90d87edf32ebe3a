"""Agents, their runs, and the workers that carry those out."""

from functools import partial

import sqlalchemy as sa
from alembic import op

from migrations.security import ID, isolate, tenant_column

revision = "0002"
down_revision = "0001"

required = partial(sa.Column, nullable=False)
part_of = partial(sa.ForeignKey, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "agents",
        sa.Column("id", ID, primary_key=True),
        tenant_column(),
        sa.Column("workspace_id", ID, part_of("workspace_resources.id")),
        required("created_by", ID),
        required("name", sa.Text),
        required("config", sa.JSON),
        required("created_at", sa.DateTime),
        sa.Index(None, "tenant_id", "id"),
    )
    op.create_table(
        "runs",
        sa.Column("id", ID, primary_key=True),
        tenant_column(),
        sa.Column("workspace_id", ID, part_of("workspace_resources.id")),
        required("created_by", ID),
        required("agent_id", ID),
        required("agent_name", sa.Text),
        required("root_id", ID, index=True),
        sa.Column("parent_id", ID),
        required("title", sa.Text),
        required("brief", sa.JSON),
        required("status", sa.Text),
        required("leg", sa.Integer),
        required("counted_from", sa.Integer),
        sa.Column("output", sa.JSON),
        sa.Column("error", sa.JSON),
        required("created_at", sa.DateTime),
        required("updated_at", sa.DateTime),
        sa.Index(None, "tenant_id", "id"),
        sa.Index(None, "tenant_id", "status"),
        sa.Index(None, "workspace_id", "id"),
        sa.Index(None, "agent_id", "id"),
    )
    op.create_table(
        "run_grants",
        sa.Column("run_id", ID, part_of("runs.id"), primary_key=True),
        tenant_column(),
        sa.Column("workspace_id", ID),
        required("key_id", ID),
        required("scopes", sa.JSON),
    )
    op.create_table(
        "run_steps",
        sa.Column("id", ID, primary_key=True),
        tenant_column(),
        required("run_id", ID, part_of("runs.id")),
        required("number", sa.Integer),
        required("type", sa.Text),
        required("status", sa.Text),
        required("data", sa.JSON),
        required("checkpoint", sa.Boolean),
        required("shown", sa.Boolean),
        required("discarded", sa.Boolean),
        required("created_at", sa.DateTime),
        sa.UniqueConstraint("run_id", "number"),
    )
    op.create_table(
        "agent_workers", sa.Column("id", ID, primary_key=True), required("beat", sa.BigInteger)
    )
    for table in ("agents", "runs", "run_grants", "run_steps"):
        isolate(table)
