"""From inside a native cell, nothing of the service's or of another workspace's is in reach."""

import errno
import os
import shlex
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandboxd.backends import syscalls
from sandboxd.backends.native.filters import number
from sandboxd.linux import landlock
from scripts.lab.processes import wait_for
from tests.support.api import ADMIN, Api, Session, ok, refused
from tests.support.processes import running, unique_sleep
from tests.support.settings import SMALL

pytestmark = pytest.mark.one_database


def works_outside_only(ws, command):
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 0, command
    assert ws.sh(command)["exit_code"] != 0, command


def connect(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return f"python3 -c {shlex.quote(code)}"


def test_the_services_files_do_not_exist(stack, stranger, ws):
    theirs = stranger.workspace().root / "secret"
    theirs.write_text("x")
    for path in (
        theirs,
        stack.storage,
        stack.state_dir / "paddock.db",
        stack.state_dir / "env",
        __file__,
    ):
        works_outside_only(ws, f"stat {path}")
    works_outside_only(ws, connect("AF_UNIX", stack.env["PADDOCK_SOCKET"]))
    (ws.root / "link").symlink_to(theirs)
    assert ws.sh("cat link")["exit_code"]
    assert set(ws.out("ls /").split()) <= {
        *("bin", "sbin", "lib", "lib32", "lib64", "libx32", "usr", "etc", "dev", "proc"),
        *("tmp", "home", "workspace", "cache", "command"),
    }


def test_every_mount_of_the_hosts_is_read_only(ws):
    mounts = [line.split() for line in ws.out("cat /proc/self/mountinfo").splitlines()]
    writable = {fields[4] for fields in mounts if fields[5].startswith("rw")}
    assert writable == {"/workspace", "/cache", "/tmp", "/home/paddock", "/dev/shm", "/dev/pts"}
    assert all("nosuid" in fields[5] for fields in mounts)


def test_nothing_of_the_services_environment_or_descriptors(stack, ws):
    seen = ws.out("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true")
    assert (
        "DATABASE_URL" not in seen and str(stack.state_dir) not in seen and "sandboxd" not in seen
    )
    assert ws.out("ls /proc/self/fd").split() == ["0", "1", "2", "3"]
    assert ws.sh("cat /proc/1/status")["exit_code"]


def test_other_processes_are_out_of_reach(api, ws):
    sleep = unique_sleep()
    neighbour = Session(api.workspace())
    neighbour.start(sleep)
    with subprocess.Popen(sleep.split()) as ours:
        wait_for(lambda: len(running(sleep)) == 2)
        works_outside_only(ws, f"kill -0 {ours.pid} && grep -q sleep /proc/{ours.pid}/comm")
        ws.sh("kill -9 -1")
        assert len(running(sleep)) == 2
        ours.kill()
    ok(neighbour.ws.delete(neighbour.path), 204)


def test_the_network_is_its_own_loopback(ws):
    name = f"\0paddock-test-{ws.id}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(name)
        abstract.listen()
        works_outside_only(ws, connect("AF_INET", tcp.getsockname()))
        works_outside_only(ws, connect("AF_UNIX", name))
    assert ws.out("tail -n +2 /proc/net/route") == ""
    own = "import socket as s; a = 'localhost', 8000\n"
    own += "server = s.create_server(a); s.create_connection(a)"
    ws.out(f"python3 -c {shlex.quote(own)}")


def test_a_hosts_socket_in_an_attached_folder_is_closed(api):
    path = api.host_folder / "s"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        folder = {"root_path": str(api.host_folder)}
        assert "socket" in refused(api.post(ADMIN, json=folder | {"isolation": "container"}), 400)
        if landlock.abi_version() >= 9:
            works_outside_only(api.attach(api.host_folder), connect("AF_UNIX", str(path)))
        else:
            refused(api.post(ADMIN, json=folder), 400)


def test_read_only_folders(api):
    shared = api.host_folder / "shared"
    shared.mkdir()
    (shared / "f").write_text("data")
    before = (shared / "f").stat()
    assert api.attach().sh(f"cat {shared}/f")["exit_code"]
    ws = api.attach(read_only_folders=[str(shared)])
    assert ws.out(f"cat {shared}/f") == "data"
    for change in ("touch f", "chmod 777 f", "rm f", "touch g", "echo >> f", "ln f /workspace/l"):
        assert ws.sh(f"cd {shared} && {change}")["exit_code"], change
    assert (shared / "f").stat().st_ctime_ns == before.st_ctime_ns and os.listdir(shared) == ["f"]


def test_each_listed_call_is_refused(ws):
    # With arguments that no call accepts, so that a missing rule shows and does no harm.
    expected = {
        number(name): code for name, conditions, code in syscalls.denials() if not conditions
    }
    code = f"""
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for call in {[call for call in expected if call >= 0]}:
    libc.syscall(call, *[ctypes.c_long(-1)] * 6)
    print(call, ctypes.get_errno())
"""
    lines = ok(ws.tool("code_exec", code=code))["stdout"].splitlines()
    assert dict(map(int, line.split()) for line in lines) == {
        c: e for c, e in expected.items() if c >= 0
    }
    vsock = ws.sh("python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'")
    assert f"Errno {errno.EAFNOSUPPORT}" in vsock["stderr"]


def test_one_workspace_using_up_its_share_harms_no_other(lab):
    stack = lab.stack(**SMALL)
    api = Api.new_tenant(lab, stack)
    greedy, other = Session(api.workspace()), api.workspace()
    sleep = unique_sleep()
    assert "fork" in greedy.sh(f"while :; do {sleep} & done")["stderr"]
    assert 20 < len(running(sleep)) < 32
    assert other.out("for i in $(seq 20); do sleep 1 & done; echo fine") == "fine\n"
    assert "No space" in other.sh("head -c 9000000 /dev/zero > /tmp/f")["stderr"]
    assert other.out("head -c 7000000 /dev/zero > /tmp/f; echo room") == "room\n"


def test_a_tenant_runs_only_so_many_commands_at_once(lab):
    stack = lab.stack(**SMALL)
    ws, other = (Api.new_tenant(lab, stack).workspace() for _ in range(2))
    with ThreadPoolExecutor() as pool:
        hold = "touch {}; until [ -e done ]; do sleep 0.05; done"
        held = [pool.submit(ws.out, hold.format(name)) for name in "ab"]
        wait_for(lambda: len(os.listdir(ws.root)) == 2)
        response = ws.tool("shell_exec", command="true")
        assert other.out("echo runs") == "runs\n"
        (ws.root / "done").touch()
    assert "2 one-shot" in refused(response, 429) and response.headers["Retry-After"]
    assert [future.result() for future in held] == ["", ""]


def test_the_pool_is_bounded_and_empties_when_idle(daemon):
    sandboxd = daemon(PADDOCK_POOL_SIZE="2", PADDOCK_POOL_IDLE_SECONDS="2")
    for name in "abcd":
        (sandboxd.storage / name).mkdir()
        assert sandboxd.run("true", workspace=name)["exit_code"] == 0
        assert 1 <= sandboxd.ask({"type": "Probe"})["idle_cells"] <= 2
    wait_for(lambda: sandboxd.ask({"type": "Probe"})["idle_cells"] == 0)
