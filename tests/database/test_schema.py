import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app import db, features, schema_version
from app.config import settings
from app.factory import create_app
from app.models import Base
from sandboxd.host import ConfigurationError


def test_the_migrations_make_the_models_tables(stack):
    features.modules("models")
    with db.engine().connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.one_database
def test_an_empty_database_is_migrated_and_then_wants_a_tenant(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
    settings.cache_clear()
    with pytest.raises(ConfigurationError, match="paddock migrate"):
        schema_version.check()
    schema_version.migrate()
    schema_version.check()
    response = create_app().test_client().get("/v1/workspaces")
    assert (response.status_code, response.json["error"]["code"]) == (409, "setup_required")
