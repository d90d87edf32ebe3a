"""`paddock up`, as a new user meets it."""

import os
import pwd
import re
import signal
import subprocess
from pathlib import Path

import pytest

from sandboxd import cgroups
from sandboxd.config import Config
from scripts.lab.processes import wait_for
from scripts.lab.stack import PADDOCK, Stack
from tests.support.api import Api, Session, Workspace, ok
from tests.support.processes import running, unique_sleep


def default_workspace(lab, stack):
    api = Api(lab, stack, None, {"key": stack.env["PADDOCK_API_KEY"], "key_id": None})
    workspace_id = stack.env["PADDOCK_WORKSPACE_ID"]
    return Workspace(api, workspace_id, stack.storage / workspace_id)


@pytest.fixture
def start(lab):
    def started(given=None, *arguments, **options):
        stack = Stack(
            options.pop("state_dir", lab.new_path("state")), given or {}, *arguments, **options
        )
        stacks.append(stack)
        stack.start()
        return stack

    stacks = []
    yield started
    for stack in stacks:
        stack.stop()


def test_first_start_stop_and_second_start(lab, start):
    # A shell that ran the env file as a script would stop at the space, and obey the &.
    flags = "CFLAGS=-O2 -g&$x"
    stack = start({"PADDOCK_TOOLCHAIN_ENV": flags})
    assert (stack.state_dir / "env").stat().st_mode & 0o777 == 0o600
    shown = wait_for(lambda: "shell_exec" in (text := stack.log.read_text()) and text)
    assert "Hello from a confined command" in shown and "rm: cannot remove" in shown
    pasted = "\n".join(re.findall(r"^  (?:while|W=|curl).*", shown, re.MULTILINE))
    script = f"{pasted}\nprintenv PADDOCK_TOOLCHAIN_ENV"
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert '"stdout":"42\\n"' in printed and printed.endswith(f"{flags}\n")
    ws = default_workspace(lab, stack)
    (project := lab.new_path("project")).mkdir()
    ws.api.attach(project).revoke()

    second = subprocess.run(
        [*PADDOCK, "up", "--state-dir", stack.state_dir], capture_output=True, text=True
    )
    assert "already running" in second.stderr

    sleep, first_env = unique_sleep(), stack.env
    Session(ws).start(sleep)
    children = [stack.child(word) for word in ("sandboxd", "gunicorn", "worker")]
    assert b"DATABASE_URL" not in Path(f"/proc/{children[0]}/environ").read_bytes()
    stack.process.send_signal(signal.SIGINT)
    assert stack.process.wait(60) == 0
    assert not running(sleep) and not any(os.path.exists(f"/proc/{pid}") for pid in children)
    name = Config(storage_root="", socket=stack.env["PADDOCK_SOCKET"]).installation
    assert not any(
        (folder / f"paddock-{name}").exists() for folder in cgroups.memberships("self").values()
    )

    stack.start()
    assert stack.env | {"PADDOCK_URL": ""} == first_env | {"PADDOCK_URL": ""}
    assert default_workspace(lab, stack).out("python3 hello.py") == "42\n"


def test_a_refused_tour_does_not_stop_the_start(start):
    stack = start({"PADDOCK_REQUESTS_PER_MINUTE": "1"})
    shown = wait_for(lambda: "Paddock is up" in (text := stack.log.read_text()) and text)
    assert "The tour stopped" in shown and "Traceback" not in shown


def test_a_shared_folder_is_refused_and_left_as_it_was(tmp_path):
    tmp_path.chmod(0o1777)
    done = subprocess.run([*PADDOCK, "up", "--state-dir", tmp_path], capture_output=True, text=True)
    assert "is shared" in done.stderr and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("fault", ["missing", "link", "open", "relative"])
def test_a_bad_storage_root_stops_the_start(lab, start, fault):
    (real := lab.new_path("storage")).mkdir(0o755 if fault == "open" else 0o700)
    (link := lab.new_path("link")).symlink_to(real)
    root = {"missing": real / "no", "link": link, "open": real, "relative": "."}[fault]
    with pytest.raises(RuntimeError, match="WORKSPACE_STORAGE_ROOT"):
        start({"WORKSPACE_STORAGE_ROOT": str(root)})


@pytest.mark.needs_root
@pytest.mark.parametrize("how", ["as an ordinary user", "under sudo"])
def test_the_installed_wheel_runs_the_main_job(lab, start, installed, how):
    user, home = pwd.getpwnam("nobody"), lab.new_path("home")
    home.mkdir()
    os.chown(home, user.pw_uid, user.pw_gid)
    if how == "under sudo":
        given, options = {"SUDO_UID": str(user.pw_uid)}, {}
    else:
        given, options = {}, {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    given |= {"HOME": str(home), "PATH": "/usr/bin:/bin", "PADDOCK_CELL_PROCESSES": "32"}
    stack = start(given, installed, state_dir=home / "state", cwd="/", **options)
    ws = default_workspace(lab, stack)
    ok(ws.put("files/a.py", json={"content": "print(6 * 7)"}))
    assert ws.out("python3 a.py; touch b; id -u") == f"42\n{user.pw_uid}\n"
    owners = {
        path.stat().st_uid for path in (ws.root / "a.py", ws.root / "b", stack.state_dir / "env")
    }
    assert owners == {os.stat(f"/proc/{stack.child('gunicorn')}").st_uid} == {user.pw_uid}
    assert ok(ws.post("git/init")) and ws.api.get("/console", follow_redirects=True).is_success

    session, sleep = Session(ws), unique_sleep()
    assert session.sh(f"setsid {sleep} & {sleep}", timeout=1)["status"] == "timeout"
    assert not running(sleep)
    assert session.out("tty", pty={"rows": 24, "cols": 80}) == "/dev/pts/0\r\n"
    assert "fork" in session.sh(f"while :; do {sleep} & done")["stderr"]
    ws.change(mount_mode="write_no_delete")
    assert ws.sh("rm b")["exit_code"] and ws.sh("ln b c")["exit_code"]
    assert ws.out("python3 -c 'import multiprocessing as m; m.Lock()'") == ""
