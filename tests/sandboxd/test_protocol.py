"""sandboxd distrusts whoever connects."""

import socket
import struct
import sys
from contextlib import ExitStack

import pytest

from sandboxd import paths
from scripts.lab.processes import wait_for
from scripts.lab.stack import PADDOCK
from tests.support.api import Api, ok, refused
from tests.support.daemon import Daemon, frame, reply
from tests.support.processes import running, unique_sleep


@pytest.fixture(scope="module")
def sandboxd(lab):
    with ExitStack() as cleanup:
        yield Daemon(lab, cleanup)


def folder(path):
    return {"path": str(path), "identity": paths.identity_at(str(path.resolve()))}


def test_one_connection_carries_many_requests(sandboxd):
    with sandboxd.connect() as connection:
        for word in ("one", "two"):
            connection.sendall(frame(sandboxd.exec_message(f"echo {word}")))
            assert reply(connection)["stdout"] == f"{word}\n".encode()


def test_half_closing_cancels_and_still_answers(sandboxd):
    sleep = unique_sleep()
    with sandboxd.connect() as connection:
        connection.sendall(frame(sandboxd.exec_message(f"echo so far; {sleep}")))
        wait_for(lambda: running(sleep))
        connection.shutdown(socket.SHUT_WR)
        result = reply(connection)
    assert (result["status"], result["stdout"]) == ("cancelled", b"so far\n")
    assert not running(sleep)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (frame({"type": "Probe"}, version=2), "invalid_request"),
        (struct.pack("!BI", 1, 2**32 - 1), "too_large"),
        (frame({"type": "Shell"}), "invalid_request"),
        (struct.pack("!BI", 1, 100_000) + b"\x81\xa1a" + b"\x91" * 99_997, "invalid_request"),
    ],
    ids=["version", "length", "operation", "nesting"],
)
def test_a_bad_frame_is_refused(sandboxd, sent, code):
    with sandboxd.connect() as connection:
        connection.sendall(sent)
        assert reply(connection)["code"] == code


@pytest.mark.parametrize("field", ["uid", "image", "docker_flags", "memory_mb"])
def test_no_message_carries_an_identity_an_image_or_a_limit(sandboxd, field):
    assert field in sandboxd.run("true", **{field: 0})["message"]


def test_every_path_is_checked_again(sandboxd, lab):
    project = lab.new_path("project")
    project.mkdir()
    (link := lab.new_path("link")).symlink_to(project)
    assert sandboxd.run("true", attached=folder(project))["exit_code"] == 0
    for policy in (
        {"workspace": ".."},
        {"workspace": "missing"},
        {"attached": folder(link)},
        {"attached": folder(project) | {"identity": "1:1"}},
        {"attached": folder(project / ".." / project.name)},
        *(
            {"attached": folder(p)}
            for p in (sandboxd.root, sandboxd.folder, sandboxd.socket.parent)
        ),
        {"read_only_folders": [str(sandboxd.storage)]},
        {"read_only_folders": ["/etc"]},
        {"read_only_folders": [str(link)]},
        {"allow_subpaths": ["../w"]},
        {"allow_subpaths": ["/"]},
        {"container_target": "/"},
        {"isolation": "container", "mount_mode": "write_no_delete"},
    ):
        answer = sandboxd.run("touch ran", **policy)
        assert answer["code"] in ("invalid_request", "folder_unavailable"), policy
    assert not list(project.iterdir()) and not list(sandboxd.root.iterdir())


@pytest.mark.needs_root
def test_another_account_is_turned_away(daemon):
    with pytest.raises((ConnectionError, struct.error)):
        daemon(PADDOCK_SERVICE_USER="65534").ask({"type": "Probe"})


_WITHOUT = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), sys.argv[1])
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
"""


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("landlock_create_ruleset", "lsm="),
        ("landlock_restrict_self", "applying Landlock"),
        ("clone3", "user namespaces"),
        ("pivot_root", "building its root"),
    ],
)
def test_a_kernel_that_lacks_a_layer_runs_nothing(daemon, call, remedy):
    sandboxd = daemon(wrapper=[sys.executable, "-c", _WITHOUT, call])
    refusal = sandboxd.run("touch ran")
    assert refusal["code"] == "sandbox_unavailable" and remedy in refusal["message"]
    assert remedy in sandboxd.ask({"type": "Probe", "native": True})["native_fault"]
    assert not (sandboxd.root / "ran").exists()


@pytest.mark.parametrize(
    ("call", "remedy"), [("landlock_create_ruleset", "lsm="), ("clone3", "user namespaces")]
)
def test_such_a_kernel_is_a_503_with_the_remedy_and_files_still_work(lab, call, remedy):
    stack = lab.new_stack("sqlite", {}, program=[sys.executable, "-c", _WITHOUT, call, *PADDOCK])
    ws = Api.new_tenant(lab, stack).workspace()
    for attempt in (
        ws.tool("shell_exec", command="touch ran"),
        ws.tool("code_exec", code="open('ran', 'w')"),
        ws.tool("job_start", command="touch ran"),
        ws.post("sessions"),
        ws.post("git/init"),
    ):
        assert remedy in refused(attempt, 503, "sandbox_unavailable")
    ok(ws.put("files/written", json={"content": "x"}))
    assert [file.name for file in ws.root.iterdir()] == ["written"]
    stack.stop()
