"""The operator's commands."""

import json
import subprocess
import sys
import uuid

import httpx
import pytest

from tests.support.api import ok, refused


def printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def complaint(done):
    assert done.returncode != 0 and "Traceback" not in done.stderr and not done.stdout
    return done.stderr


def test_from_a_new_tenant_to_a_purge(stack):
    name = f"Ünïcode {uuid.uuid4()}"
    module = [sys.executable, "-m", "scripts.workspaces", "create", "--tenant", name]
    done = subprocess.run(
        [*module, "--label", "L", "--allow-execute"], env=stack.env, capture_output=True, text=True
    )
    made = printed(done)
    assert made == {"workspace_id": made["workspace_id"], "label": "L", "execution_enabled": True}
    assert "Made the tenant" in done.stderr and str(stack.storage) not in done.stderr

    issued = printed(stack.cli("keys", "create", "--tenant", name, "--scope", "workspace:execute"))
    url = f"{stack.url}/v1/workspaces/{made['workspace_id']}/tools/shell_exec"
    headers = {"Authorization": f"Bearer {issued['key']}"}
    deep = 'python3 -c \'import os\nfor _ in range(1500): os.mkdir("d"); os.chdir("d")\'; chmod 0 d'
    assert (
        ok(httpx.post(url, headers=headers, json={"command": deep}, timeout=60))["exit_code"] == 0
    )

    this = ("--tenant", name, "--workspace-id", made["workspace_id"])
    assert "Revoke it first" in complaint(stack.cli("workspaces", "purge", *this))
    printed(stack.cli("workspaces", "revoke", *this))
    listed = printed(stack.cli("workspaces", "list", "--tenant", name, "--revoked"))
    assert [item["label"] for item in listed["items"]] == ["L"]
    printed(stack.cli("workspaces", "purge", *this))
    assert not list(stack.storage.glob(f"*/{made['workspace_id']}"))
    assert not (stack.storage / made["workspace_id"]).exists()

    printed(stack.cli("keys", "revoke", "--key-id", issued["key_id"]))
    refused(httpx.post(url, headers=headers), 401)
    log = stack.cli("audit", "--tenant", name, "--limit", "2").stdout.splitlines()
    assert [json.loads(line)["action"] for line in log] == ["key.revoke", "workspace.purge"]


@pytest.mark.one_database
def test_roots_never_overlap_and_outlast_their_workspaces(stack, api, stranger):
    ws, root = api.attach(), str(api.host_folder)
    for path in (str(ws.root), str(api.host_folder.parent)):
        assert "overlaps" in complaint(stack.cli("tenants", "allow-root", stranger.tenant_id, path))
    assert ws.id in complaint(stack.cli("tenants", "remove-root", api.tenant_id, root))
    ws.revoke()
    printed(stack.cli("tenants", "remove-root", api.tenant_id, root))
    printed(stack.cli("tenants", "allow-root", stranger.tenant_id, root))
    roots = {
        t["tenant_id"]: t["allowed_roots"] for t in printed(stack.cli("tenants", "list"))["items"]
    }
    assert (roots[api.tenant_id], roots[stranger.tenant_id]) == ([], [root])


@pytest.mark.one_database
def test_mistakes_get_one_line(stack):
    assert "exists" in complaint(stack.cli("tenants", "create", "default"))
    assert "No tenant" in complaint(stack.cli("keys", "list", "--tenant", "nobody"))
    unknown = ("--tenant", str(uuid.uuid4()), "--label", "x")
    assert "No tenant" in complaint(stack.cli("workspaces", "create", *unknown))
    assert "DATABASE_URL" in complaint(
        stack.cli("tenants", "list", env={"DATABASE_URL": "mysql://x"})
    )
