"""Run by `paddock migrate`, which brings the connection."""

from alembic import context

from app import features
from app.models import Base

features.modules("models")
context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
)
context.run_migrations()
