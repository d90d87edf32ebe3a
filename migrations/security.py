"""What a migration needs to make a tenant's table."""

import sqlalchemy as sa
from alembic import op

ID = sa.String(36)


def tenant_column() -> sa.Column[str]:
    return sa.Column("tenant_id", ID, sa.ForeignKey("tenants.id"), nullable=False)


def isolate(table: str) -> None:
    """On PostgreSQL, let even the table's owner see and write only the bound tenant's rows."""
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        # Unbound, the setting is NULL or '', and neither is a tenant's id.
        rule = "tenant_id = current_setting('paddock.tenant', true)"
        op.execute(f"CREATE POLICY tenant_isolation ON {table} USING ({rule})")
