"""A pytest plugin for the guest: the lab's one stack is the installation that systemd runs.

scripts/vm/run starts pytest as the service's account, with its settings and the use of sudo.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from scripts.lab.lab import Lab
from scripts.lab.stack import Stack


def sh(script, **options):
    """The output of a script that must succeed."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Installed(Stack):
    def __init__(self):
        super().__init__(Path("/var/lib/paddock"), {})
        self._own = {
            **{name: os.environ[name] for name in ("DATABASE_URL", "WORKSPACE_STORAGE_ROOT")},
            "PADDOCK_SOCKET": "/run/paddock/sandboxd.sock",
            "PADDOCK_URL": "http://127.0.0.1:8700",
        }
        self.env = dict(self._own)

    def write_settings(self, given):
        if "WORKSPACE_SANDBOX_IMAGE" in given:
            given = {"WORKSPACE_ISOLATION": "container"} | given
        text = Path("conf/paddock.env").read_text() + "".join(
            f"{k}={v}\n" for k, v in given.items()
        )
        sh("sudo tee /etc/paddock/paddock.env", input=text)
        self.env = self._own | given

    def configure(self, given):
        # Emulated, a few seconds pass between any two requests.
        given.pop("PADDOCK_SESSION_IDLE_SECONDS", None)
        if given != self.given:
            self.write_settings(given)
            sh("sudo systemctl restart paddock-{api,worker,proxy,sandboxd}")
            self.given = given
        self.activate()
        return self

    def child(self, word):
        unit = "paddock-api" if word == "gunicorn" else f"paddock-{word}"
        return int(sh(f"systemctl show --value -p MainPID {unit}"))


installed = cache(Installed)


def pytest_configure():
    Lab.stack = lambda _lab, _database=None, **given: installed().configure(given)
    Lab.new_stack = lambda *_, **__: pytest.skip("needs an installation of its own")


def pytest_collection_modifyitems(items):
    def parameter(item, name):
        return getattr(item, "callspec", None) and item.callspec.params.get(name)

    # There is one database, and each change of settings costs a restart.
    items[:] = [item for item in items if parameter(item, "database") != "postgresql"]
    items.sort(key=lambda item: parameter(item, "isolation") == "container")
    for item in items:
        if parameter(item, "isolation"):  # Here it is sandboxd that is root.
            item.own_markers = [mark for mark in item.own_markers if mark.name != "needs_root"]


def pytest_unconfigure():
    installed().configure({})
