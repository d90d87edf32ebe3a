import os

import pytest

from tests.support.api import ADMIN, ok, refused

DEFAULTS = {
    "mount_mode": "rw",
    "allow_subpaths": [],
    "read_only_folders": [],
    "container_target": "/workspace",
    "dlp_mode": "off",
    "max_read_bytes": 1_000_000,
    "isolation": "native",
    "allow_execute": True,
    "allowed_hosts": [],
    "auto_snapshot": True,
}


@pytest.fixture
def project(api):
    (folder := api.host_folder / "проект 1").mkdir()
    return folder


def attach(api, folder, **fields):
    return api.post(ADMIN, json={"root_path": str(folder), **fields})


def test_absent_null_and_empty_fields_mean_the_default(api, project):
    empty = {
        "name": " ",
        "mount_mode": "",
        "dlp_mode": "",
        "container_target": "",
        "max_read_bytes": 0,
    }
    for fields in ({}, dict.fromkeys([*DEFAULTS, "name"]), empty):
        stored = ok(attach(api, project, **fields))
        assert (
            stored.items() >= (DEFAULTS | {"name": "проект 1", "root_path": str(project)}).items()
        )
        assert ok(api.get(f"{ADMIN}/{stored['workspace_id']}")) == stored


def test_values_are_trimmed_and_resolved(api, project):
    (link := api.host_folder / "link").symlink_to(project)
    (shared := api.host_folder / "shared").mkdir()
    (project / "f").write_text("hello")
    given = {
        "name": " Mine ",
        "mount_mode": " ro ",
        "allow_subpaths": [" a/./b/ ", "a/b"],
        "read_only_folders": [f" {link}/../shared/ "],
        "max_read_bytes": 2**63 - 1,
    }
    stored = ok(attach(api, f" {link}/ ", **given))
    expected = {
        "name": "Mine",
        "mount_mode": "ro",
        "allow_subpaths": ["a/b"],
        "auto_snapshot": False,
    }
    expected |= {"root_path": str(project), "read_only_folders": [str(shared)]}
    assert stored.items() >= (expected | {"max_read_bytes": 2**63 - 1}).items()
    assert ok(api.attach(link).get("files/f"))["content"] == "hello"
    assert os.listdir(project) == ["f"]


def test_invalid_fields_are_named(api, project):
    (project / "file").touch()
    for field, values in {
        "root_path": ["", None, "relative", f"{project}/missing", f"{project}/file", "/a\0b", 7],
        "mount_mode": ["rwx", 1],
        "allow_subpaths": [["/abs"], ["../out"], ["a/../.."], ["a\0"], [""], ["C:\\x"], "a"],
        "read_only_folders": [["relative"], [f"{project}x"], [str(project)], [str(project.parent)]],
        "container_target": ["/", "relative", "/etc", "/usr/lib/x", "/proc", "/a/../bin"],
        "dlp_mode": ["on"],
        "max_read_bytes": [-1, 2**63, "5", 1.5, True],
        "isolation": ["vm"],
        "allow_execute": ["yes", 1],
        "surprise": [1],
    }.items():
        for value in values:
            response = api.post(ADMIN, json={"root_path": str(project), field: value})
            assert field in refused(response, 400), (field, value)
    refused(attach(api, project, isolation="container", mount_mode="write_no_delete"), 400)
    assert ok(api.get(ADMIN))["items"] == []


def test_the_services_and_the_systems_folders_are_protected(api, stack, project, ws):
    (sneaky := project.with_name("sneaky")).symlink_to(stack.storage)
    code = os.path.dirname(__file__)
    own = (stack.state_dir, stack.state_dir.parent, stack.storage, ws.root, sneaky, code)
    for folder in (*own, "/", "/proc", "/sys/fs", "/dev", "/run", "/etc/ssl"):
        refused(attach(api, folder), 400)
        refused(attach(api, project, read_only_folders=[str(folder)]), 400)
    refused(attach(api, "/usr/share"), 400)


def test_no_tenant_attaches_its_way_to_anothers_files(api, stranger, lab, project):
    (link := stranger.host_folder / "link").symlink_to(project)
    (unclaimed := lab.new_path("unclaimed")).mkdir()
    for folder in (project, project / "missing", link, unclaimed):
        refused(attach(stranger, folder), 403, "root_not_allowed")
    own = stranger.attach()
    refused(attach(stranger, own.root, read_only_folders=[str(project)]), 403)
    refused(stranger.patch(f"{ADMIN}/{own.id}", json={"read_only_folders": [str(project)]}), 403)


@pytest.mark.parametrize("act", ["rmdir p", "rmdir p; mkdir p", "mv p q; ln -s q p"])
def test_a_root_that_a_command_above_it_replaced_is_refused(api, act):
    (api.host_folder / "p").mkdir()
    outer, inner = api.attach(api.host_folder), api.attach(api.host_folder / "p")
    inner.out("true")
    outer.out(act)
    for response in (
        inner.tool("shell_exec", command="true"),
        inner.put("files/f", json={"content": ""}),
        inner.get("tree"),
        inner.post("sessions"),
    ):
        refused(response, 409, "folder_unavailable")
    inner.revoke()


def test_a_change_holds_from_the_next_command(api, project):
    ws = api.attach(project, name="first")
    ws.out("touch a b; rm a")
    assert ws.change(mount_mode="write_no_delete")["name"] == "first"
    assert ws.sh("rm b")["exit_code"]
    refused(api.patch(f"{ADMIN}/{ws.id}", json={"isolation": "container"}), 400)
    refused(api.patch(f"{ADMIN}/{ws.id}", json={"root_path": str(project)}), 422)
    assert (
        ws.change(mount_mode=None, name=None).items() >= {"name": project.name, **DEFAULTS}.items()
    )
    ws.out("rm b")


def test_only_admin_routes_show_a_host_path(api, stack, project):
    attached, managed = api.attach(project), api.workspace()
    for path in ("/v1/workspaces", attached.url, managed.url, "/v1/audit"):
        assert str(api.host_folder) not in api.get(path).text
    assert [item["root_path"] for item in ok(api.get(ADMIN))["items"]] == [str(project), None]
    assert str(stack.storage) not in api.get(ADMIN).text


@pytest.mark.one_database
def test_a_folders_name_may_hold_any_scripts_spaces_and_joiners(api):
    (folder := api.host_folder / "نامه\u200cها 資料\u3000一").mkdir()
    assert api.attach(folder).out("echo here") == "here\n"
    (odd := api.host_folder / os.fsdecode(b"caf\xe9")).mkdir()
    (link := api.host_folder / "link").symlink_to(odd)
    assert "UTF-8" in refused(attach(api, link), 400)


@pytest.mark.one_database
def test_a_container_is_refused_hosts_whatever_the_operator_allows(api, project):
    hosts = {"allowed_hosts": ["a.example"]}
    refused(attach(api, project, **hosts), 403, "host_not_allowed")
    assert "native" in refused(attach(api, project, isolation="container", **hosts), 400)
    ws = api.attach(project, isolation="container")
    assert "native" in refused(api.patch(f"{ADMIN}/{ws.id}", json=hosts), 400)
