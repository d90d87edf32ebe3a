"""Tenants, keys, workspaces, sessions and the audit log."""

from functools import partial

import sqlalchemy as sa
from alembic import op

from migrations.security import ID, isolate, tenant_column

revision = "0001"
down_revision = None

required = partial(sa.Column, nullable=False)


def upgrade() -> None:
    op.create_table(
        "tenants",
        sa.Column("id", ID, primary_key=True),
        required("name", sa.Text, unique=True),
        required("created_at", sa.DateTime),
    )
    op.create_table("allowed_roots", sa.Column("path", sa.Text, primary_key=True), tenant_column())
    op.create_table(
        "api_keys",
        sa.Column("id", ID, primary_key=True),
        required("digest", sa.String(64), unique=True),
        required("label", sa.Text),
        required("scopes", sa.JSON),
        sa.Column("workspace_ids", sa.JSON),
        required("created_at", sa.DateTime),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "api_key_tenants",
        sa.Column("key_id", ID, sa.ForeignKey("api_keys.id"), primary_key=True),
        sa.Column("tenant_id", ID, sa.ForeignKey("tenants.id"), primary_key=True, index=True),
    )
    op.create_table(
        "browser_sessions",
        sa.Column("digest", sa.String(64), primary_key=True),
        required("key_id", ID, sa.ForeignKey("api_keys.id")),
        required("expires_at", sa.DateTime, index=True),
    )
    op.create_table(
        "workspace_resources",
        sa.Column("id", ID, primary_key=True),
        tenant_column(),
        required("name", sa.Text),
        sa.Column("root_path", sa.Text),
        sa.Column("root_identity", sa.Text),
        required("mount_mode", sa.Text),
        required("allow_subpaths", sa.JSON),
        required("read_only_folders", sa.JSON),
        required("container_target", sa.Text),
        required("dlp_mode", sa.Text),
        required("max_read_bytes", sa.BigInteger),
        required("isolation", sa.Text),
        required("allow_execute", sa.Boolean),
        required("allowed_hosts", sa.JSON),
        sa.Column("auto_snapshot", sa.Boolean),
        required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
        sa.Index(None, "tenant_id", "id"),
    )
    op.create_table(
        "sessions",
        sa.Column("id", ID, primary_key=True),
        tenant_column(),
        required("workspace_id", ID, sa.ForeignKey("workspace_resources.id", ondelete="CASCADE")),
        required("key_id", ID),
        required("host", sa.Text),
        required("for_jobs", sa.Boolean),
        required("created_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("end_reason", sa.Text),
        sa.Index(None, "workspace_id", "id"),
    )
    op.create_table(
        "audit_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        tenant_column(),
        required("at", sa.DateTime),
        sa.Column("key_id", ID),
        sa.Column("workspace_id", ID),
        required("action", sa.Text),
        required("outcome", sa.Text),
        required("detail", sa.JSON),
        sa.Index(None, "tenant_id", "id"),
        sa.Index(None, "tenant_id", "workspace_id", "id"),
    )
    for table in ("workspace_resources", "sessions", "audit_events"):
        isolate(table)
