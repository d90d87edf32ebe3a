import time
from datetime import UTC, datetime, timedelta

import httpx
from sqlalchemy import select

from app import db
from app.auth import service
from app.auth.caller import operator
from app.auth.models import ApiKey
from tests.support.api import ADMIN, Api, ok, refused

TENANT = "X-Olivares-Tenant"


def soon(**delta):
    return (datetime.now(UTC) + timedelta(**delta)).isoformat()


def issue(api, *scopes, **fields):
    return api.post("/v1/keys", json={"label": "x", "scopes": scopes, **fields})


def test_a_key_is_stored_hashed_listed_and_revoked_at_once(api, stranger):
    reader = api.with_key("workspace:read")
    assert reader.key not in str(db.read(None, select(ApiKey))) + api.get("/v1/keys").text
    listed = ok(api.get("/v1/keys"))["items"]
    assert [(k["key_id"], k["scopes"]) for k in listed] == [
        (api.key_id, ["*"]),
        (reader.key_id, ["workspace:read"]),
    ]
    assert ok(api.get(f"/v1/keys/{reader.key_id}")) == listed[1]
    refused(stranger.get(f"/v1/keys/{reader.key_id}"), 404)
    refused(stranger.delete(f"/v1/keys/{reader.key_id}"), 404)
    ok(reader.get("/v1/workspaces"))
    ok(api.delete(f"/v1/keys/{reader.key_id}"), 204)
    refused(reader.get("/v1/workspaces"), 401)
    refused(api.get(f"/v1/keys/{reader.key_id}"), 404)


def test_a_key_expires(api):
    refused(issue(api, "*", expires_at=soon(seconds=-1)), 400)
    brief = api.with_key("*", expires_at=soon(seconds=1))
    time.sleep(1)
    assert "expired" in refused(brief.get("/v1/workspaces"), 401)


def test_a_key_never_exceeds_its_issuer(api, stranger):
    mine, other = api.workspace(), api.workspace()
    scopes = ("keys:manage", "workspace:read", "ai:*")
    issuer = api.with_key(*scopes, workspace_ids=[mine.id], expires_at=soon(hours=1))
    refused(issue(issuer, "*"), 403)
    assert "workspace:write" in refused(issue(issuer, "workspace:write"), 403)
    refused(issue(issuer, "workspace:read", expires_at=soon(hours=2)), 403)
    refused(issue(issuer, "workspace:read", workspace_ids=[other.id]), 404)
    refused(issue(api, "workspace:read", workspace_ids=[stranger.workspace().id]), 404)
    refused(issue(api, "workspace:everything"), 400)

    child = issuer.with_key("workspace:read", "ai:answer")
    assert [w["workspace_id"] for w in ok(child.get("/v1/workspaces"))["items"]] == [mine.id]
    own, inherited = ok(issuer.get("/v1/keys"))["items"]
    assert inherited["expires_at"] == own["expires_at"]
    refused(issuer.get(f"/v1/keys/{api.key_id}"), 404)
    refused(issuer.delete(f"/v1/keys/{api.key_id}"), 404)


def test_a_narrowed_key_changes_no_workspace(api, ws):
    narrowed = api.with_key("*", workspace_ids=[ws.id])
    assert ws.through(narrowed).out("echo runs") == "runs\n"
    for response in (
        narrowed.post("/v1/workspaces", json={"label": "x"}),
        narrowed.post(ADMIN, json={"root_path": str(api.host_folder)}),
        narrowed.patch(f"{ADMIN}/{ws.id}", json={"mount_mode": "rw"}),
        narrowed.delete(f"{ADMIN}/{ws.id}"),
    ):
        refused(response, 403, "key_narrowed")


def test_a_key_with_several_tenants_must_name_one(lab, stack, api, stranger, ws):
    issued = service.issue(operator(api.tenant_id, stranger.tenant_id), "both", ["*"])
    both, third = Api(lab, stack, None, issued), stack.new_tenant()[0]
    refused(both.get(ws.url), 400)
    refused(both.get(ws.url, headers={TENANT: "default"}), 400)
    refused(both.get(ws.url, headers={TENANT: third}), 403)
    refused(api.get(ws.url, headers={TENANT: stranger.tenant_id}), 403)
    refused(both.get(ws.url, headers={TENANT: stranger.tenant_id}), 404)
    ok(both.get(ws.url, headers={TENANT: api.tenant_id.upper()}))
    # One tenant's admin cannot take the key from the other.
    ok(stranger.delete(f"/v1/keys/{both.key_id}"), 204)
    refused(both.get(ws.url, headers={TENANT: stranger.tenant_id}), 403)
    ok(both.get(ws.url))


def test_a_browser_session_needs_its_token_and_ends_with_its_key(api, stack):
    key = api.with_key("*")
    with httpx.Client(base_url=stack.url) as browser:
        response = browser.post("/v1/auth/session", headers={"Authorization": f"Bearer {key.key}"})
        cookie, token = response.headers["Set-Cookie"], {"X-CSRF-Token": ok(response)["csrf_token"]}
        assert "HttpOnly" in cookie and "SameSite=Strict" in cookie and key.key not in cookie
        ok(browser.get("/v1/workspaces"))
        for headers in ({}, {"X-CSRF-Token": "0" * 64}):
            refused(browser.post("/v1/workspaces", json={"label": "x"}, headers=headers), 403)
        ok(browser.post("/v1/workspaces", json={"label": "x"}, headers=token), 201)
        # A cookie that could renew itself would never end.
        for no_key in ({}, {"Authorization": ""}):
            refused(browser.post("/v1/auth/session", headers=token | no_key), 401)

        stolen = {"Cookie": cookie.partition(";")[0]}
        ok(browser.delete("/v1/auth/session", headers=token), 204)
        refused(browser.get("/v1/workspaces", headers=stolen), 401)

        ok(browser.post("/v1/auth/session", headers={"Authorization": f"Bearer {key.key}"}))
        ok(api.delete(f"/v1/keys/{key.key_id}"), 204)
        refused(browser.get("/v1/workspaces"), 401)
