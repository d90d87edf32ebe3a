import os
import signal
import subprocess
import sys

from sandboxd import cgroups
from sandboxd.config import Config
from sandboxd.linux.libc import libc
from tests.git.repo import git

# In a process of its own, since a daemon moves itself into a cgroup.
STOP_WHILE_WARMING = """
import os, threading, time
from contextlib import closing
from sandboxd.admission import Account, admit
from sandboxd.backends.native.blank import Blank
from sandboxd.config import Config
from sandboxd.daemon import Daemon
from sandboxd.host import from_environment
from sandboxd.protocol.commands import Policy

begun, finish = threading.Event(), Blank.finish

def slowly(*arguments):
    cell = finish(*arguments)
    begun.set()
    time.sleep(0.2)
    return cell

Blank.finish = slowly
config = from_environment(Config)
account = Account(os.getuid(), os.getgid(), ())
with closing(Daemon(config)) as daemon:
    daemon.git.expect(admit(config, Policy("t", "w", "native", "rw"), account))
    assert begun.wait(20)
assert threading.active_count() == 1, threading.enumerate()
"""


def test_sandboxd_stops_whichever_thread_gets_the_signal(daemon):
    sandboxd = daemon()
    assert sandboxd.run("true")["exit_code"] == 0
    pid = sandboxd.process.pid
    sweeper = sorted(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda tid: tid == pid)[0]
    assert libc.tgkill(pid, sweeper, signal.SIGTERM) == 0
    assert sandboxd.process.wait(20) == 0


def test_a_git_cell_that_is_being_made_does_not_outlast_sandboxd(tmp_path):
    git(tmp_path, "init", "storage/w")
    storage, socket = str(tmp_path / "storage"), str(tmp_path / "run/unused.sock")
    env = os.environ | {"WORKSPACE_STORAGE_ROOT": storage, "PADDOCK_SOCKET": socket}
    argv = [sys.executable, "-c", STOP_WHILE_WARMING]
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    name = f"paddock-{Config(storage_root=storage, socket=socket).installation}"
    assert [f for f in cgroups.memberships("self").values() if (f / name).exists()] == []
    assert (done.returncode, done.stderr) == (0, "")
