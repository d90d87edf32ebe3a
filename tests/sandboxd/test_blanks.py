"""A cell that was begun ahead of need is as good as one made on the spot."""

import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from scripts.lab.processes import wait_for

pytestmark = pytest.mark.needs_root


@pytest.fixture
def daemon(daemon):
    """With mounts of its own: any that another test made would spoil its blanks."""
    return partial(daemon, wrapper=["unshare", "--mount"])


def first_processes(sandboxd):
    (launcher,) = psutil.Process(sandboxd.process.pid).children()
    return set(launcher.children())


def blanks(sandboxd):
    """They alone have not loaded a seccomp filter of their own."""

    def filters(process):
        with suppress(OSError):
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            return next(line for line in lines if line.startswith("Seccomp_filters"))

    own = filters(sandboxd.process)
    return {process for process in first_processes(sandboxd) if filters(process) == own}


def run_in_new(sandboxd, name, command="true", **policy):
    (sandboxd.storage / name).mkdir(exist_ok=True)
    result = sandboxd.run(command, workspace=name, **policy)
    assert result["exit_code"] == 0, result
    return result["stdout"]


def test_a_blank_serves_its_own_tenant_only_and_is_confined_alike(daemon):
    sandboxd = daemon()
    look = "grep -E 'Cap|NoNew|Seccomp' /proc/self/status; ulimit -a; ls / /dev /etc /workspace; "
    look += "cut -d' ' -f5,6 /proc/self/mountinfo"
    made_on_the_spot = run_in_new(sandboxd, "a", look)
    (blank,) = wait_for(lambda: blanks(sandboxd))
    run_in_new(sandboxd, "b", tenant="another")
    assert blank in blanks(sandboxd)
    assert run_in_new(sandboxd, "c", look) == made_on_the_spot
    assert blank in first_processes(sandboxd) - blanks(sandboxd)


def test_a_dead_blank_is_passed_over(daemon):
    sandboxd = daemon()
    run_in_new(sandboxd, "a")
    (blank,) = wait_for(lambda: blanks(sandboxd))
    blank.kill()
    wait_for(lambda: not blank.is_running())
    assert run_in_new(sandboxd, "b", "echo ran") == b"ran\n"


def test_a_mount_made_after_the_blank_is_seen(daemon):
    sandboxd = daemon()
    run_in_new(sandboxd, "a")
    wait_for(lambda: blanks(sandboxd))
    (disk := sandboxd.storage / "b/disk").mkdir(parents=True)
    mount = f"mount -t tmpfs none {disk} && echo on the new disk >{disk}/file"
    subprocess.run(["nsenter", f"-t{sandboxd.process.pid}", "-m", "sh", "-c", mount], check=True)
    assert run_in_new(sandboxd, "b", "cat disk/file") == b"on the new disk\n"


def test_blanks_are_bounded_and_go_when_idle(daemon):
    sandboxd = daemon(PADDOCK_POOL_SIZE="8", PADDOCK_POOL_IDLE_SECONDS="2")
    for name in "abcde":
        run_in_new(sandboxd, name, tenant=name)
        assert len(wait_for(lambda: blanks(sandboxd))) <= 2
    wait_for(lambda: not first_processes(sandboxd))


def test_a_repository_in_which_commands_run_gets_a_git_cell_while_there_is_room(daemon):
    sandboxd = daemon(PADDOCK_POOL_SIZE="4")

    def git_cells():
        return {
            Path(f"/proc/{process.pid}/root/workspace/name").read_text()
            for process in first_processes(sandboxd) - blanks(sandboxd)
            if Path(f"/proc/{process.pid}/root/panel").exists()
        }

    run_in_new(sandboxd, "plain", "printf plain >name")
    run_in_new(sandboxd, "first", "printf first >name; git init -q")
    wait_for(lambda: run_in_new(sandboxd, "first", "echo") and git_cells(), gap=0.1)
    run_in_new(sandboxd, "second", "printf second >name; git init -q")
    run_in_new(sandboxd, "second")
    time.sleep(1.5)  # They are made once a second.
    assert git_cells() == {"first"}
