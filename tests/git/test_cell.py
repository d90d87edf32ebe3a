"""The layer beneath the configuration: were git told to run a program, it could not."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.one_database

# In a process of its own, since a daemon moves itself into a cgroup.
ATTEMPT = """
import os, sys, time
from contextlib import closing
from sandboxd.admission import Account, admit
from sandboxd.config import Config
from sandboxd.daemon import Daemon
from sandboxd.host import from_environment
from sandboxd.protocol.commands import Policy

config = from_environment(Config)
account = Account(os.getuid(), os.getgid(), ())
site = admit(config, Policy("t", sys.argv[1], "native", "rw"), account)
with closing(Daemon(config)) as daemon:
    for mode, *command in (line.split() for line in sys.argv[2:]):
        with daemon.git.runner(site, mode, (), time.monotonic() + 30, os.pipe()[0]) as git:
            output = git.finish(git.start(command))
            print(output.exit_code, output.errors)
"""


def test_the_cell_runs_only_git_and_a_reading_one_writes_nothing(stack, ws, tmp_path):
    ws.out("git init -q && cp /usr/bin/true planted && ./planted")
    commands = {
        "rw tag --list": "0 ",
        "rw -c alias.x=!/bin/sh x": "Permission denied",
        "rw -c alias.x=!/workspace/planted x": "Permission denied",
        "rw -c alias.x=!git x": "No such file",
        "rw config alias.x y": "Read-only file system",
        "ro add planted": "Read-only file system",
        "rw add planted": "0 ",
    }
    env = os.environ | stack.env | {"PADDOCK_SOCKET": str(tmp_path / "unused.sock")}
    argv = [sys.executable, "-c", ATTEMPT, ws.id, *commands]
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (command, expected), line in zip(commands.items(), done.stdout.splitlines(), strict=True):
        assert expected in line and line.startswith("0 ") == (expected == "0 "), (command, line)
