from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa

from app import db
from app.audit import service
from app.audit.models import AuditEvent
from app.models import now
from tests.support.api import ok, refused


def test_it_says_who_did_or_was_refused_what_and_holds_no_content(api, stranger, ws):
    reader = api.with_key("workspace:read")
    ok(ws.put("files/a.txt", json={"content": "private words"}))
    ws.out("echo private words", env={"A": "private words"})
    refused(ws.through(reader).tool("shell_exec", command="private words"), 403)
    refused(ws.through(stranger).get("files/a.txt"), 404)

    events = api.audit()
    assert "private" not in str(events) and reader.key not in str(events)
    own = [
        (e["action"], e["outcome"], e["key_id"]) for e in events if "snapshot" not in e["action"]
    ]
    assert own[:3] == [
        ("request", "refused", reader.key_id),
        ("command.run", "allowed", api.key_id),
        ("file.write", "allowed", api.key_id),
    ]
    assert [e["detail"]["code"] for e in stranger.audit(outcome="refused")] == [
        "workspace_not_found"
    ]
    assert [e["key_id"] for e in api.audit(workspace_id=ws.id, outcome="refused")] == [
        reader.key_id
    ]


def test_filters_pages_and_narrowed_keys(api):
    first, second = api.workspace(), api.workspace()
    between = now().isoformat()
    first.change(name="renamed")
    assert [e["workspace_id"] for e in api.audit(action="workspace.create")] == [
        second.id,
        first.id,
    ]
    assert [e["action"] for e in api.audit(since=between)] == ["workspace.update"]
    assert api.audit(until=between) == api.audit()[1:]
    page = ok(api.get("/v1/audit", params={"limit": 2}))
    assert page["items"] + api.audit(cursor=page["next_cursor"]) == api.audit()
    narrowed = api.with_key("audit:read", workspace_ids=[second.id])
    assert {e["workspace_id"] for e in narrowed.audit()} == {second.id}


def test_retention(api, stranger):
    for tenant in (api, stranger):
        created = (AuditEvent.tenant_id == tenant.tenant_id, AuditEvent.action == "tenant.create")
        aged = sa.update(AuditEvent).where(*created).values(at=now() - timedelta(days=366))
        db.write(tenant.tenant_id, aged)
    service.prune(api.tenant_id)
    assert [e["action"] for e in api.audit()] == ["key.create"]
    assert len(stranger.audit()) == 2


@contextmanager
def unwritable_log(stack):
    url = stack.env.get("PADDOCK_ADMIN_DATABASE_URL", stack.env["DATABASE_URL"])
    with sa.create_engine(db.parse_url(url), poolclass=sa.NullPool).connect() as owner:
        owner.exec_driver_sql("ALTER TABLE audit_events RENAME TO hidden")
        owner.commit()
        try:
            yield
        finally:
            owner.exec_driver_sql("ALTER TABLE hidden RENAME TO audit_events")
            owner.commit()


def test_a_change_that_cannot_be_recorded_does_not_happen(stack, api, ws):
    ws.out("true")
    with unwritable_log(stack):
        for response in (
            ws.put("files/f", json={"content": "x"}),
            ws.tool("shell_exec", command="touch f"),
            api.post("/v1/workspaces", json={"label": "x"}),
            api.post("/v1/keys", json={"label": "x", "scopes": ["*"]}),
        ):
            refused(response, 503, "registry_unavailable")
    assert ws.out("ls") == ""
    assert len(ok(api.get("/v1/workspaces"))["items"]) == len(ok(api.get("/v1/keys"))["items"]) == 1
