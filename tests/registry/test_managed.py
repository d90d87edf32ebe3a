from tests.support.api import ADMIN, ok, refused


def test_defaults_and_storage(api, stack):
    made = ok(api.post("/v1/workspaces", json={"label": " One "}), 201)
    expected = {
        "label": "One",
        "execution_enabled": False,
        "mount_mode": "rw",
        "auto_snapshot": False,
    }
    assert made.items() >= expected.items()
    assert ok(api.get(f"/v1/workspaces/{made['workspace_id']}")) == made
    assert (stack.storage / made["workspace_id"]).stat().st_mode & 0o777 == 0o700


def test_it_takes_no_host_path_and_no_isolation(api, ws):
    for fields in (
        {"isolation": "native"},
        {"read_only_folders": []},
        {"label": ""},
        {"label": "\0"},
    ):
        refused(api.post("/v1/workspaces", json={"label": "x"} | fields), 400)
    refused(api.patch(f"{ADMIN}/{ws.id}", json={"isolation": "container"}), 400)


def test_pages_hold_every_enabled_workspace_once(api):
    made = [api.workspace() for _ in range(6)]
    made.pop(2).revoke()
    seen, cursor = [], {}
    for size in (2, 2, 1):
        page = ok(api.get("/v1/workspaces", params={"limit": 2, **cursor}))
        assert len(page["items"]) == size
        seen += [item["workspace_id"] for item in page["items"]]
        cursor = {"cursor": page["next_cursor"]}
    assert (seen, page["next_cursor"]) == ([ws.id for ws in made], None)
    for query in ({"limit": 0}, {"cursor": "junk"}, {"other": 1}):
        refused(api.get("/v1/workspaces", params=query), 400)


def test_revoking_keeps_the_files(ws):
    ws.out("echo kept > f")
    ws.revoke()
    refused(ws.get("files/f"), 404)
    assert (ws.root / "f").read_text() == "kept\n"
