"""Row-level security, as the restricted role."""

import pytest
import sqlalchemy as sa

from app import db, features, prepared
from app.audit.models import AuditEvent
from app.models import Base, now
from app.workspaces.models import WorkspaceResource
from scripts.lab.postgres import Postgres
from tests.support.api import Api, ok, refused

READ_BEFORE_A_TENANT_IS_KNOWN = {
    *("tenants", "allowed_roots", "api_keys", "api_key_tenants", "browser_sessions"),
}
EVERY_WORKSPACE = sa.select(WorkspaceResource.id)


@pytest.fixture
def stack(lab):
    return lab.stack("postgresql")


def test_every_tenant_table_has_its_forced_policy(stack):
    features.modules("models")
    query = """SELECT relname, relrowsecurity AND relforcerowsecurity,
                      ARRAY(SELECT qual FROM pg_policies WHERE tablename = relname)
               FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""
    found = {name: (forced, rules) for name, forced, rules in db.read(None, sa.text(query))}
    assert found.keys() == Base.metadata.tables.keys() | {"alembic_version"}
    for name in Base.metadata.tables.keys() - READ_BEFORE_A_TENANT_IS_KNOWN - {"agent_workers"}:
        forced, (rule,) = found[name]
        assert forced and "tenant_id" in rule and "paddock.tenant" in rule, name


def test_a_query_without_a_filter_sees_only_the_bound_tenant(api, stranger, ws):
    theirs = stranger.workspace()
    assert db.read(api.tenant_id, EVERY_WORKSPACE) == [(ws.id,)]
    assert db.read(stranger.tenant_id, EVERY_WORKSPACE) == [(theirs.id,)]
    assert db.write(api.tenant_id, sa.update(WorkspaceResource).values(name="mine")) == 1
    assert ok(stranger.get(theirs.url))["label"] == "test"
    forged = {
        "tenant_id": stranger.tenant_id,
        "at": now(),
        "action": "x",
        "outcome": "x",
        "detail": {},
    }
    with pytest.raises(db.RegistryUnavailable) as refusal:
        db.write(api.tenant_id, sa.insert(AuditEvent).inline(), forged)
    assert "row-level security" in str(refusal.value.__cause__)


def test_a_pooled_connection_carries_no_tenant_over(api, ws):
    backend = sa.select(sa.func.pg_backend_pid())
    with db.transaction(api.tenant_id) as connection:
        used = connection.scalar(backend)
        assert connection.execute(EVERY_WORKSPACE).all() == [(ws.id,)]
    assert db.read(api.tenant_id, EVERY_WORKSPACE) and db.read(None, backend) == [(used,)]
    assert prepared.rows(api.tenant_id, EVERY_WORKSPACE) == [[ws.id]]
    assert db.read(None, EVERY_WORKSPACE) == prepared.rows(None, EVERY_WORKSPACE) == []


@pytest.mark.parametrize("role", ["postgres", "paddock_owner"])
def test_it_does_not_start_as_a_role_that_bypasses_the_policies(lab, stack, role):
    url = stack.env["DATABASE_URL"].replace("paddock_app", role)
    with pytest.raises(RuntimeError, match="BYPASSRLS"):
        lab.new_stack("sqlite", {"DATABASE_URL": url})


def test_a_backup_restores_every_tenants_rows(lab, stack, api, stranger):
    made = {client.tenant_id: client.workspace().id for client in (api, stranger)}
    server, restored = lab.postgres, lab.postgres.new_database()
    with pytest.raises(RuntimeError, match=r"row-level security|permission denied"):
        server.run("pg_dump", stack.env["DATABASE_URL"])
    dump = server.run("pg_dump", "-Fc", stack.env["PADDOCK_ADMIN_DATABASE_URL"])
    server.run("pg_restore", "-1", "-d", restored["PADDOCK_ADMIN_DATABASE_URL"], stdin=dump)
    for tenant_id, workspace_id in made.items():
        assert (
            workspace_id
            in stack.cli("workspaces", "list", "--tenant", tenant_id, env=restored).stdout
        )


def test_an_outage_is_a_503_and_the_service_recovers_by_itself(lab, own_stack):
    server = Postgres(lab.new_path("postgres"))
    lab.callback(server.stop)
    ws = Api.new_tenant(lab, own_stack(**server.new_database())).workspace()
    ws.out("true")
    server.stop()
    refused(ws.tool("shell_exec", command="touch ran"), 503, "registry_unavailable")
    refused(ws.api.get("/readyz"), 503)
    ok(ws.api.get("/healthz"))
    server.start()
    assert ws.out("ls") == ""
    server.stop()
    server.start()
    assert ws.out("echo at once") == "at once\n"
