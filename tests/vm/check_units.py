"""The installed units, in the guest of scripts/vm/run. No other run collects this file."""

import json
import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from app import db
from app.tenants import roots
from scripts.lab.model import ScriptedModel, calls
from scripts.lab.processes import wait_for
from tests.support.api import Session, ok, refused
from tests.vm.installed import sh

CGROUP = Path("/sys/fs/cgroup/system.slice/paddock-sandboxd.service")
PATIENCE = 600
OPERATIONS = Path("docs/operations.md").read_text()
RESTART = re.search(r"`(sudo systemctl restart paddock-\{.*?)`", OPERATIONS)[1]


def documented(heading):
    """The commands that the operations page gives under a heading."""
    section = OPERATIONS.split(f"# {heading}\n")[1]
    return re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]


def test_the_pages_commands_work(stack):
    assert json.loads(sh(documented("A first workspace")))["stdout"].startswith("Linux 6.1")
    assert "/srv/acme" in sh(documented("Attached folders"))
    assert "Landlock ABI 2" in sh(documented("Doctor"))
    assert '"request_id"' in sh(documented("Logs"))
    assert "paddock_sandboxd_up 1" in sh(documented("Metrics"))
    sh(documented("TLS"))
    sh("curl -sSfk --retry 9 --retry-connrefused https://127.0.0.1/readyz")
    assert json.loads(sh("sudo paddock tenants create '$HOME %h'"))["name"] == "$HOME %h"


def test_each_service_has_only_its_own_powers_and_secrets(stack):
    def of(word, file):
        return sh(f"sudo cat /proc/{stack.child(word)}/{file}")

    assert int(re.search(r"CapEff:\t(\w+)", of("sandboxd", "status"))[1], 16).bit_count() == 10
    assert "DATABASE_URL" not in of("sandboxd", "environ")
    for word in ("gunicorn", "worker"):
        assert "Uid:\t0" not in of(word, "status")
        assert f"CapBnd:\t{0:016}" in of(word, "status")
        assert "paddock_app" in of(word, "environ")
        assert "paddock_owner" not in of(word, "environ")


def test_cells_are_born_in_the_delegated_cgroup(api, ws):
    ws.out("true")
    (tenant,) = CGROUP.glob(f"paddock-*/tenant-{api.tenant_id}")

    def occupied():
        return [cell for cell in tenant.glob("cell-*") if (cell / "cgroup.procs").read_text()]

    wait_for(lambda: len(occupied()) == 2)  # The other is the tenant's blank.
    assert [(cell / "memory.max").read_text() for cell in occupied()] == [f"{2**31}\n"] * 2
    for name in ("memory.max", "pids.max"):
        assert int((tenant.parent / name).read_text()) < int((CGROUP / name).read_text())


@pytest.mark.parametrize("place", ["/home", "/srv", "/tmp"])
def test_an_attached_folder_may_lie_anywhere(api, place):
    folder = f"{place}/{api.tenant_id}"
    sh(f"sudo install -d -o paddock {folder}")
    roots.allow(api.tenant_id, folder)
    ws = api.attach(folder)
    ok(ws.put("files/a", json={"content": "text"}))
    ws.out("cp a b")
    assert (ws.root / "b").read_text() == "text"


@pytest.mark.parametrize("word", ["sandboxd", "gunicorn"])
def test_a_killed_service_comes_back(stack, ws, word):
    ws.out("true")
    pid = stack.child(word)
    sh(f"sudo kill -KILL {pid}")
    wait_for(lambda: stack.child(word) not in (0, pid), PATIENCE)
    assert ws.out("echo back") == "back\n"


def test_a_request_starts_stopped_services(ws):
    sh("sudo systemctl stop paddock-api.service paddock-sandboxd.service")
    assert ws.out("echo started") == "started\n"


def test_a_reload_takes_new_settings_and_keeps_sessions(stack, api, ws):
    session = Session(ws)
    session.out("echo kept > /tmp/note")
    stack.write_settings({"PADDOCK_THREADS": "many"})
    sh("! sudo systemctl reload paddock-api")
    stack.write_settings({"WORKSPACE_ISOLATION": "container"})
    while_asking(ws, "sudo systemctl reload paddock-api")
    stack.write_settings({})
    made = ok(api.post("/v1/workspaces", json={"label": "new"}), 201)
    assert made["isolation"] == "container"
    assert session.out("cat /tmp/note") == "kept\n"
    sh("sudo systemctl reload paddock-api")


def test_an_upgrade_drops_no_request(lab, ws):
    clone, current = lab.new_path("clone"), Path("/opt/paddock/current")
    before = current.resolve()
    sh(f"cp -r . {clone}; echo >> {clone}/README.md")
    while_asking(ws, f"sudo {clone}/scripts/deploy")
    assert current.resolve() != before
    sh("sudo scripts/deploy")
    assert current.resolve() == before


@pytest.mark.parametrize("script", ["sudo scripts/deploy", RESTART], ids=["deploy", "systemctl"])
def test_a_restart_lets_a_running_command_finish(ws, script):
    state = "systemctl show --value -p ActiveState paddock-api"
    body = {"command": "touch begun; until [ -e go ]; do sleep 1; done", "timeout": 120}
    with ThreadPoolExecutor() as pool:
        command = pool.submit(ws.post, "tools/shell_exec", json=body, timeout=PATIENCE)
        wait_for((ws.root / "begun").exists)
        restart = pool.submit(sh, script)
        wait_for(lambda: command.done() or sh(state) == "deactivating\n", PATIENCE, gap=1)
        wait([command], timeout=5)
        (ws.root / "go").touch()
        assert ok(command.result())["status"] == "exited"
        restart.result()


def while_asking(ws, script):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sh, script)
        while not wait([running], timeout=2).done:
            answer = ws.post("tools/shell_exec", json={"command": "echo asked"}, timeout=PATIENCE)
            assert ok(answer)["stdout"] == "asked\n"
        running.result()


def test_a_backup_restores(lab, api, ws):
    folder = lab.new_path("backup")
    folder.mkdir()
    ws.out("echo then > note; mkdir .caches; touch .caches/mine")
    snapshot = ok(ws.post("snapshots", json={}), 201)["snapshot_id"]
    ws.out("echo later >> note")
    sh(documented("Back up"), cwd=folder)
    ws.out("rm -r note .caches")
    ws.revoke()
    later = api.workspace()
    db.engine().dispose()
    sh(documented("Restore"), cwd=folder)
    assert ws.out("cat note .caches/mine") == "then\nlater\n"
    ok(ws.post(f"snapshots/{snapshot}/restore", json={}))
    assert ws.out("cat note") == "then\n"
    refused(api.get(later.url), 404)


def test_the_worker_and_the_proxy_do_their_jobs(lab, api, ws):
    model = lab.enter_context(ScriptedModel())
    host = f"127.0.0.1:{model.server_port}"
    lab.stack(**model.settings, PADDOCK_ALLOWED_HOSTS=host)
    ws.change(allowed_hosts=[host])
    fetch = f"curl -s --noproxy '' -d {{}} http://{host}/ > fetched"
    script = model.script(calls("shell_exec", command=fetch, timeout=120), "Done.")
    config = {"workspace_id": ws.id, "auto_approve": True, "instructions": "Work."}
    agent = ok(api.post("/v1/agents", json={"name": "a", "config": config}), 201)["agent_id"]
    run = ok(api.post(f"/v1/agents/{agent}/runs", json={"input": script.prompt}), 202)["run_id"]
    with api.stream("GET", f"/v1/runs/{run}/events") as events:
        events.read()
    assert ok(api.get(f"/v1/runs/{run}"))["status"] == "completed"
    assert (ws.root / "fetched").read_text() == "{}"
