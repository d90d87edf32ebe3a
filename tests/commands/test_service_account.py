"""Containers whose service account is not root."""

import os
import socket

import pytest

from sandboxd import paths
from tests.support.daemon import frame, reply

pytestmark = pytest.mark.needs_root

NOBODY = 65534
BORN = "cut -d' ' -f22 /proc/1/stat"
# sandboxd as that account. It keeps one capability, for the engine's socket and this checkout.
UNPRIVILEGED = (
    *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"),
    *("--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
)


def run(sandboxd, text, **policy):
    with socket.socket(socket.AF_UNIX) as connection:
        with paths.socket_address(str(sandboxd.socket)) as address:
            os.setegid(NOBODY)
            os.seteuid(NOBODY)
            try:
                connection.connect(address)
            finally:
                os.seteuid(0)
                os.setegid(0)
        connection.sendall(frame(sandboxd.exec_message(text, isolation="container", **policy)))
        return reply(connection)


@pytest.fixture
def start(lab, daemon):
    def started(*wrapper):
        given = lab.engine.with_image(lab.engine.busybox)
        sandboxd = daemon(wrapper, PADDOCK_SERVICE_USER=str(NOBODY), **given)
        os.chown(sandboxd.root, NOBODY, NOBODY)
        return sandboxd

    return started


def test_under_a_root_sandboxd(lab, start):
    sandboxd = start()
    assert run(sandboxd, "touch f /dev/mqueue/left && id -u")["stdout"] == b"%d\n" % NOBODY
    assert (sandboxd.root / "f").stat().st_uid == NOBODY
    assert run(sandboxd, "ls /dev/mqueue && echo clean")["stdout"] == b"clean\n"

    (project := lab.new_path("home") / "project").mkdir(parents=True)
    (project / "secret").touch()
    attached = {"path": str(project), "identity": paths.identity_at(str(project))}
    assert run(sandboxd, "ls", attached=attached)["stdout"] == b"secret\n"
    project.parent.chmod(0o700)
    assert run(sandboxd, "ls", attached=attached, workspace="v")["code"] == "folder_unavailable"


def test_an_unprivileged_sandboxd_keeps_a_container_that_used_tmp(start):
    sandboxd = start(*UNPRIVILEGED)
    first = run(sandboxd, f"touch /tmp/f /dev/shm/f && {BORN}")["stdout"]
    assert first and run(sandboxd, f"ls /tmp/f /dev/shm/f; {BORN}")["stdout"] == first
