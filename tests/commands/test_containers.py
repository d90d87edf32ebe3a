"""What is particular to the container backend."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.lab.processes import free_port, listening, running, wait_for
from tests.support import processes
from tests.support.api import Api, Session, ok

pytestmark = pytest.mark.needs_root


def containers(engine, ws):
    """The ids of the containers that mount this workspace."""
    return engine.docker("ps", "--all", "--quiet", f"--filter=volume={ws.root}").split()


@pytest.fixture(scope="module")
def pinned(lab):
    """BusyBox alone, by the name and digest that a registry on loopback gave it."""
    engine, folder, port = lab.engine, lab.new_path("registry"), free_port()
    folder.mkdir()
    settings = f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}}}}}\n"
    (folder / "config.yml").write_text(f"{settings}http: {{addr: '127.0.0.1:{port}'}}\n")
    name = f"127.0.0.1:{port}/paddock-test"
    with running(["docker-registry", "serve", folder / "config.yml"], folder / "log"):
        wait_for(lambda: listening(port))
        engine.docker("tag", engine.busybox, name)
        engine.docker("push", name)
    return engine.docker("inspect", "--format={{index .RepoDigests 0}}", name)


@pytest.fixture
def api(lab, pinned):
    assert "@sha256:" in pinned
    stack = lab.stack(**lab.engine.with_image(pinned), PADDOCK_POOL_IDLE_SECONDS="3", SECRET="s3")
    return Api.new_tenant(lab, stack)


def test_the_fixed_limits_hold_inside(ws):
    assert ok(ws.api.get(ws.url))["isolation"] == "container"
    assert ws.out("id -u; id -g").split() == [str(os.getuid()), str(os.getgid())]
    assert ws.out("ip -o link show up | grep ,UP | cut -d: -f2; ip route") == " lo\n"
    names = {line.partition("=")[0] for line in ws.out("env").splitlines()}
    assert names <= {
        "PATH",
        "HOME",
        "HOSTNAME",
        "USER",
        "LOGNAME",
        "SHELL",
        "LANG",
        "TMPDIR",
        "TAR_OPTIONS",
        "PWD",
        "SHLVL",
    }
    for path in ("/x", "/bin/x", "/etc/passwd", "/.paddock/x"):
        assert "Read-only file system" in ws.sh(f"touch {path}")["stderr"]
    assert ws.out("head -c 70000000 /dev/zero > /tmp/f; wc -c < /tmp/f") == f"{64 * 2**20}\n"
    cpu = ws.out("cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us")
    assert cpu.split() == ["100000", "100000"]
    forks = ws.sh("i=0; while [ $i -lt 100 ]; do sleep 100 & i=$((i + 1)); echo $i; done")
    assert 50 < int(forks["stdout"].split()[-1]) < 64 and "fork" in forks["stderr"]
    assert ws.out("echo fine") == "fine\n"


def test_code_exec_says_that_python_is_missing(ws):
    result = ok(ws.tool("code_exec", code="print(1)"))
    assert result["exit_code"] == 127 and "needs python3" in result["stderr"]


def test_container_target(api):
    ws = api.workspace(container_target="/srv/my app")
    assert ws.out("touch f; pwd; ls /workspace 2>/dev/null; true") == "/srv/my app\n"
    assert (ws.root / "f").exists()
    assert Session(ws).out("pwd") == "/srv/my app\n"


def test_a_container_stays_warm_until_a_timeout_or_idleness(lab, ws):
    born = "cut -d' ' -f22 /proc/1/stat"
    first = ws.out(f"touch /tmp/f; {born}")
    assert ws.out(born) == first
    assert ws.sh("sleep 100", timeout=1)["status"] == "timeout"
    assert containers(lab.engine, ws) == []
    assert ws.out(born) != first
    wait_for(lambda: time.sleep(0.5) or not containers(lab.engine, ws))


def test_containers_go_after_a_crash_and_at_shutdown(lab, own_stack, api):
    engine, sleep = lab.engine, processes.unique_sleep()
    neighbour = Session(api.workspace())
    stack = own_stack(**engine.with_image(engine.busybox))
    ws = Api.new_tenant(lab, stack).workspace()
    Session(ws).start(sleep)
    ws.out("true")
    assert len(containers(engine, ws)) == 2
    os.kill(stack.child("sandboxd"), signal.SIGKILL)
    wait_for(lambda: time.sleep(0.2) or not containers(engine, ws))
    assert not processes.running(sleep) and neighbour.out("echo alive") == "alive\n"

    Session(ws).start(sleep)
    ws.out("true")
    stack.stop()
    assert containers(engine, ws) == []


def test_a_bad_image_or_daemon_is_named_and_nothing_runs(lab, daemon):
    engine = lab.engine
    faults = {
        "WORKSPACE_SANDBOX_IMAGE": {},
        "digest": engine.with_image("busybox:latest"),
        "not on this host": engine.with_image("sha256:" + "0" * 64),
        "VOLUME": engine.with_image(engine.image([], 'VOLUME ["/data"]')),
        "not running": engine.with_image(engine.busybox)
        | {"DOCKER_HOST": f"unix://{lab.folder}/no"},
    }
    for cause, given in faults.items():
        sandboxd = daemon(**given)
        refusal = sandboxd.run("touch ran", isolation="container")
        assert refusal["code"] == "sandbox_unavailable" and cause in refusal["message"]
        assert not (sandboxd.root / "ran").exists()


def test_a_hung_daemon_is_given_up_on(lab, daemon):
    folder = lab.new_path("hung")
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(folder))
        silent.listen()
        given = {"DOCKER_HOST": f"unix://{folder}", "WORKSPACE_SANDBOX_IMAGE": "sha256:" + "0" * 64}
        assert "does not answer" in daemon(**given).run("true", isolation="container")["message"]


def test_a_session_that_stopped_its_own_shells_still_closes(ws):
    session = Session(ws)
    session.sh("kill -STOP -1", timeout=1)
    with ThreadPoolExecutor(4) as threads:
        waiting = [threads.submit(session.request, "true", timeout=1) for _ in range(4)]
        time.sleep(0.5)
        ok(ws.delete(session.path, timeout=15), 204)
    assert 409 in [request.result().status_code for request in waiting]
