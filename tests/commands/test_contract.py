"""What holds for a command in either backend, one-shot or in a session."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.api import Api, Session, ok, refused
from tests.support.processes import running, unique_sleep
from tests.support.settings import SMALL


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def test_streams_exit_code_and_options(runner):
    (runner.root / "sub dir").mkdir()
    value = 'it\'s $HOME `id`\n"é"'
    result = runner.sh(
        'printf %s "$V"; cat; pwd >&2; exit 3', env={"V": value}, stdin="in", directory="sub dir"
    )
    assert (result["status"], result["exit_code"]) == ("exited", 3)
    assert (result["stdout"], result["stderr"]) == (value + "in", "/workspace/sub dir\n")
    assert runner.out('echo "${V-unset}"; pwd') == "unset\n/workspace\n"
    assert runner.sh("kill -TERM $$")["exit_code"] == 143
    assert runner.sh("kill -INT 0")["exit_code"] == 130
    assert " 2: nowhere: not found" in runner.sh("true\nnowhere")["stderr"]
    assert runner.sh("echo 'unclosed")["exit_code"] == 2
    assert runner.out("") == ""


def test_ordinary_things_work(runner):
    assert runner.out("cat") == ""
    assert runner.out("cat /dev/stdin", stdin="x") == "x"
    assert runner.out(r"printf 'a\377\000b'") == "a\ufffd\0b"
    assert runner.out(r"printf 'x\n\n\ny'") == "x\n\n\ny"
    assert runner.out("yes | head -n 1") == "y\n"
    devices = (
        "head -c 4 /dev/urandom | wc -c; echo >/dev/null; echo o >/dev/stdout; echo e >/dev/stderr"
    )
    result = runner.sh(devices)
    assert (result["stdout"], result["stderr"]) == ("4\no\n", "e\n")
    assert runner.out("mkdir -p ~/.cache && touch ~/.cache/x && whoami") == "paddock\n"
    assert "first" in runner.out("git init -q; touch a; git add a; git commit -qm first; git log")
    code = "import getpass, concurrent.futures as f\n"
    code += "print(getpass.getuser(), *f.ProcessPoolExecutor(2).map(abs, [-1, -2]))"
    assert runner.out(python(code)) == "paddock 1 2\n"


def test_a_background_job_holds_up_no_answer(runner):
    assert runner.out("sleep 300 & echo up", timeout=100) == "up\n"


def test_a_timeout_keeps_the_output_and_leaves_no_survivor(runner):
    sleep = unique_sleep()
    runner.out("true")
    result = runner.sh(f"echo go; {sleep} & (setsid {sleep} &); setsid {sleep}; {sleep}", timeout=0)
    assert (result["status"], result["exit_code"], result["stdout"]) == ("timeout", None, "go\n")
    assert result["duration_ms"] >= 1000
    assert not running(sleep)
    assert runner.out("echo next") == "next\n"


def test_half_a_megabyte_of_command_and_input(runner):
    text = "'\"x" * 170_000
    assert runner.out(f"printf %s {shlex.quote(text)} | wc -c; wc -c", stdin=text) == "510000\n" * 2
    assert runner.out("echo unread", stdin=text) == "unread\n"


def test_a_flood_is_capped_and_costs_sandboxd_no_memory(runner, tenant):
    def peak_kb():
        status = Path(f"/proc/{tenant.stack.child('sandboxd')}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    before = peak_kb()
    result = runner.sh("echo first; head -c 200000000 /dev/zero; echo; echo last", timeout=120)
    assert result["stdout_truncated"] and not result["stderr_truncated"]
    assert result["stdout"].startswith("first\n") and result["stdout"].endswith("last\n")
    assert 900_000 < len(result["stdout"].encode()) <= 1_000_000
    assert peak_kb() - before < 30_000


@pytest.mark.needs_root
def test_too_much_memory_is_named(lab, isolation):
    given = lab.engine.with_image(lab.engine.python) if isolation == "container" else SMALL
    ws = Api.new_tenant(lab, lab.stack(**given)).workspace()
    for make_runner in (lambda: ws, lambda: Session(ws)):
        runner = make_runner()
        if runner is not ws:
            runner.start("read _")  # Keeps it from SMALL's idle limit on a slow machine.
        assert runner.sh(python("b'x' * (600 << 20)"), timeout=120)["status"] == "out_of_memory"
        assert runner.sh("exit 1")["status"] == "exited"


def test_code_exec(box):
    (box.root / "local.py").write_text("VALUE = 42")
    big = f"text = {'x' * 500_000!r}\nimport local\nprint(local.VALUE, len(text), input())\n1 / 0"
    result = ok(box.tool("code_exec", code=big, stdin="typed\n"))
    assert (result["exit_code"], result["stdout"]) == (1, "42 500000 typed\n")
    assert "line 4" in result["stderr"] and "1 / 0" in result["stderr"]


def test_the_next_command_finds_nothing_of_the_last(box):
    state = (
        "ls -A /tmp ~ /dev/shm /dev; stat -c %a /tmp; ulimit -n; cut -d' ' -f19 /proc/self/stat;"
    )
    state += (
        "cat /proc/sysvipc/* /proc/self/oom_score_adj; grep Cpus_allowed_list /proc/self/status"
    )
    clean, sleep = box.out(state), unique_sleep()
    aim = "import os, resource as r\n"
    for mess in (
        f"{sleep} & setsid {sleep} & mkdir -p /tmp/a/b ~/c; touch /tmp/a/b/f /dev/shm/f",
        "mkdir /tmp/shut; touch /tmp/shut/f; chmod 000 /tmp/shut; chmod 500 /tmp",
        "touch /dev/extra; echo 900 > /proc/1/oom_score_adj",
        python("import ctypes; ctypes.CDLL(None).shmget(0, 4096, 0o1600)"),
        python(aim + "r.prlimit(1, r.RLIMIT_NOFILE, (50, 50))"),
        python(aim + "os.setpriority(os.PRIO_PROCESS, 1, 9)"),
        python(aim + "os.setpriority(os.PRIO_USER, 0, 9)"),
        python(aim + "os.setpriority(os.PRIO_PGRP, 0, 9)"),
        python(aim + "os.sched_setaffinity(1, {0})"),
        "kill -STOP 1; kill -9 1; kill -9 -1",
    ):
        box.sh(mess)
        assert not running(sleep)
        assert box.out(state) == clean, mess


def test_read_only_and_subpaths_hold_in_the_kernel(tenant, isolation):
    folder = tenant.host_folder / 'odd, "name"=x,readonly'
    for name in ("app", "app-old"):
        (folder / name).mkdir(parents=True)
        (folder / name / "f").write_text(name)
    narrow = tenant.attach(folder, isolation=isolation, allow_subpaths=["app", "new/deep"])
    assert narrow.out("find . | sort") == ".\n./app\n./app/f\n./new\n./new/deep\n"
    narrow.out("echo changed > app/f; touch new/deep/g")
    assert narrow.sh("touch top")["exit_code"] and not (folder / "top").exists()
    assert (folder / "app/f").read_text() == "changed\n" and (folder / "new/deep/g").exists()

    frozen = tenant.attach(folder, isolation=isolation, mount_mode="ro")
    assert frozen.out("cat app-old/f") == "app-old"
    for change in ("touch x", "rm app/f", "chmod 777 app/f", "echo >> app/f"):
        assert "Read-only file system" in frozen.sh(change)["stderr"]


def test_a_warm_cell_does_not_outlive_its_folder(tenant, isolation):
    ws = tenant.attach(isolation=isolation, allow_subpaths=["sub"])
    ws.out("echo old > sub/f")
    (ws.root / "sub").rename(ws.root / "moved")
    assert ws.out("ls sub") == ""
    (ws.root / "sub").rmdir()
    (ws.root / "sub").symlink_to("moved")
    assert ws.out("ls") == ""
    ws.root.rename(ws.root.with_name("elsewhere"))
    ws.root.mkdir()
    refused(ws.tool("shell_exec", command="true"), 409, "folder_unavailable")


def test_no_privilege_and_no_set_id_file(box):
    status = dict(line.split(":\t") for line in box.out("cat /proc/self/status").splitlines())
    assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd", "CapAmb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    box.out("touch f; chmod 755 f")
    for attempt in (
        "chmod u+s f",
        "chmod g+s f",
        python("import os; os.open('g', os.O_CREAT, 0o4755)"),
        python("import ctypes; exit(ctypes.CDLL(None).syscall(452, -100, b'f', 0o4755, 0))"),
        "unshare -U true",
    ):
        assert box.sh(attempt)["exit_code"], attempt
    assert [path.stat().st_mode & 0o7777 for path in box.root.iterdir()] == [0o755]


@pytest.mark.one_database
def test_tar_unpacks_an_archive_of_another_owner(ws):
    ws.out("echo x > f; tar cf a.tar --owner=4242 --group=4242 f; rm f")
    assert ws.out("tar xf a.tar && cat f") == "x\n"
