"""Signing in, workspaces, keys, the audit log and tenants."""

import httpx
import pytest
from playwright.sync_api import expect

from app.auth import service as keys
from app.auth.caller import operator
from app.tenants import service as tenants
from tests.console.person import MARKUP
from tests.support.api import ADMIN, ok


def test_pages_need_no_key_and_carry_a_strict_policy(stack):
    with httpx.Client(base_url=stack.url, trust_env=False) as client:
        for path in ("/console", "/console/", "/console/main.js", "/console/logo.svg"):
            answer = client.get(path)
            policy = answer.headers["Content-Security-Policy"]
            assert answer.status_code == 200
            assert "default-src 'none'" in policy
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
        assert client.get("/console/%2e%2e/views.py").status_code == 404


def test_signing_in_and_out(visitor, api):
    page = visitor.page
    visitor.expects_refusal(401)
    visitor.visit("keys")
    visitor.fill("API key", "pdk_wrong")
    visitor.click("Sign in")
    expect(page.get_by_role("alert")).to_be_visible()

    visitor.fill("API key", f" {api.key} ")
    page.keyboard.press("Enter")
    visitor.sees("This key", "table")
    readable = "JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])"
    assert api.key not in page.evaluate(readable)

    visitor.click("Sign out")
    expect(visitor.button("Sign in")).to_be_visible()
    assert page.request.get("/v1/keys").status == 401


def test_a_workspace_from_creation_to_revocation(person, api):
    person.visit("workspaces")
    person.sees("No workspaces yet")
    person.click("New workspace")
    person.fill("Name", MARKUP)
    person.page.get_by_label("Write, no delete").check()
    person.answer("Create workspace")
    person.sees_markup_as_text(".workspace-head")
    person.page.get_by_role("link", name="Policy").click()
    person.sees("but not deleted or renamed", ".rules")
    person.sees("No automatic snapshots", ".rules")

    person.click("Change policy")
    person.page.get_by_label("Allow commands").check()
    person.answer("Save policy")
    person.sees("Runs commands", ".rules")
    (stored,) = ok(api.get(ADMIN))["items"]
    assert (stored["mount_mode"], stored["allow_execute"]) == ("write_no_delete", True)
    assert stored["auto_snapshot"], "a field that was left alone keeps following its default"

    person.click("Revoke")
    person.page.keyboard.press("Enter")
    expect(person.dialog).to_be_hidden()
    assert ok(api.get(ADMIN))["items"] == [stored]
    person.click("Revoke")
    person.answer("Revoke workspace")
    person.sees("No workspaces yet")


def test_a_refused_attachment_says_why_and_keeps_the_form(person, api):
    folder = api.host_folder / "project"
    person.expects_refusal(400)
    person.visit("workspaces")
    person.click("Attach a folder")
    person.fill("Folder on the host", str(folder))
    person.submit("Attach folder")
    person.sees("root_path", "dialog [role=alert]")

    folder.mkdir()
    (folder / "there.txt").touch()
    person.answer("Attach folder")
    expect(person.entry("there.txt")).to_be_visible()


def test_a_key_is_issued_audited_and_revoked(person, api, ws):
    other = api.workspace(label="other")
    person.visit("keys")
    person.click("New key")
    person.fill("Label", MARKUP)
    person.page.get_by_text("Limit to some workspaces").click()
    person.dialog.get_by_label("test", exact=True).check()
    person.answer("Create key")
    bearer = {"Authorization": f"Bearer {person.page.locator('.secret').inner_text()}"}
    person.answer("Done")
    person.sees_markup_as_text("table")
    assert api.get(ws.url, headers=bearer).status_code == 200
    assert api.get(other.url, headers=bearer).status_code == 404
    assert ws.put("files/a", json={"content": ""}, headers=bearer).status_code == 403

    person.visit("audit")
    person.sees("workspace.create", "table")
    person.pick("Key", MARKUP)
    person.pick("Workspace", "other")
    person.pick("Action", "key.create")
    person.sees("No events match")
    person.pick("Workspace", "Any")
    person.pick("Action", "Any")
    person.page.reload()
    person.sees("missing_scope", "table")
    expect(person.page.locator("table")).not_to_contain_text("workspace.create")

    person.visit("keys")
    person.click(f"Revoke {MARKUP}")
    person.answer("Revoke key")
    assert api.get(ws.url, headers=bearer).status_code == 401


def test_switching_tenants(visitor, api, stranger):
    api.workspace(label="ours")
    stranger.workspace(label="theirs")
    both = keys.issue(operator(api.tenant_id, stranger.tenant_id), "both", ["*"])
    names = {
        tenant.id: tenant.name for tenant in tenants.listed([api.tenant_id, stranger.tenant_id])
    }
    visitor.sign_in(both["key"])
    visitor.visit("workspaces")
    for tenant, label in ((api, "ours"), (stranger, "theirs")):
        visitor.pick("Tenant", names[tenant.tenant_id])
        expect(visitor.page.locator(".workspace h2")).to_have_text([label])
    visitor.page.reload()
    expect(visitor.page.locator(".workspace h2")).to_have_text(["theirs"])


@pytest.mark.parametrize(
    ("scopes", "mount_mode", "tabs", "offered"),
    [
        (["workspace:read"], "rw", [], []),
        (["workspace:read", "workspace:write"], "write_no_delete", [], ["Edit", "Upload files"]),
        (["workspace:read", "workspace:review", "ai:*"], "rw", ["Agent runs"], ["Stage all"]),
        (["*"], "ro", ["Terminal", "Agent runs"], ["Change policy"]),
        (
            ["*"],
            "rw",
            ["Terminal", "Agent runs"],
            ["Edit", "Upload files", "Delete", "Stage all", "Change policy"],
        ),
    ],
)
def test_only_what_the_key_and_the_policy_allow_is_offered(
    visitor, api, ws, scopes, mount_mode, tabs, offered
):
    (ws.root / "a.txt").write_text("text")
    ok(ws.post("git/init"))
    ws.change(mount_mode=mount_mode)
    visitor.sign_in(api.with_key(*scopes).key)
    found = []
    for tab, loaded, controls in (
        ("files?path=a.txt", ".editor", ["Edit", "Upload files", "Delete"]),
        ("git", ".diff", ["Stage all"]),
        ("policy", ".rules", ["Change policy"]),
    ):
        visitor.open(ws, tab)
        visitor.page.wait_for_selector(loaded)
        found += [name for name in controls if visitor.button(name).count()]
    assert found == offered
    shown = visitor.page.locator(".tabs a").all_inner_texts()
    assert set(shown) == {"Files", "Git", "Snapshots", "Policy", *tabs}
    sections = visitor.page.get_by_label("Sections").inner_text()
    assert ("Keys" in sections) == ("Audit log" in sections) == (scopes == ["*"])


def test_a_missing_workspace_and_a_silent_server_are_told_as_such(person, ws):
    person.expects_refusal(404, 502)
    person.page.route("**/tree?*", lambda route: route.fulfill(status=502, body=MARKUP), times=1)
    person.open(ws, "files")
    person.sees("The server answered 502.", "[role=tree]")
    person.click("Refresh")
    person.sees("Empty", "[role=tree]")
    ws.revoke()
    person.open(ws, "git")
    person.sees("Not found", "[role=alert]")
