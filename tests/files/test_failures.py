"""A crash, and a full disk."""

import os
import signal
import subprocess
import sys

import pytest

from tests.archives.packing import entry, tar_of, zip_of
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

# Forks a writer that is killed at its first call of `os`, then at its second, and so on.
CRASHES = """
import itertools, os, signal, sys
from app.auth.caller import operator
from app.files import service
from app.workspaces import registry

tenant, workspace_id, root = sys.argv[1:]

def write_until(calls):
    def count(frame, event, function):
        if event == "c_call" and function.__module__ == "posix" and next(calls, 0) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
    def chunks():
        sys.setprofile(count)
        yield from (b"ne", b"w")
    service.write_stream(registry.lookup(operator(tenant), workspace_id), "a", chunks(), 3)
    sys.setprofile(None)
    os._exit(0)

for step in itertools.count():
    with open(f"{root}/a", "w") as file:
        file.write("old")
    if not os.fork():
        write_until(itertools.repeat(1, step))
    ending = os.waitstatus_to_exitcode(os.wait()[1])
    print(ending, open(f"{root}/a").read(), *os.listdir(root))
    if ending != -signal.SIGKILL:
        break
"""


def test_a_crash_at_any_step_leaves_the_old_or_the_new_file_and_nothing_else(api):
    ws = api.workspace(allow_execute=False)
    command = [sys.executable, "-c", CRASHES, api.tenant_id, ws.id, ws.root]
    outcomes = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    killed = -signal.SIGKILL
    assert set(outcomes.splitlines()) == {f"{killed} old a", f"{killed} new a", "0 new a"}
    ok(ws.put("files/a", json={"content": "no lock was left"}))


@pytest.fixture
def small_disk(api):
    (folder := api.host_folder / "small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder], check=True)
    yield api.attach(folder, allow_execute=False)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.needs_root
def test_a_full_disk_leaves_the_old_content(small_disk):
    ws, big = small_disk, "x" * 300_000
    for content in ("first", "old"):
        ok(ws.put("files/a", json={"content": content}))
    for response in (
        ws.put("files/a", json={"content": big}),
        ws.put("files/new/b", json={"content": big}),
        ws.put("artifacts/a", content=big),
        ws.tool("file_edit", path="a", old_text="old", new_text=big),
    ):
        refused(response, 507, "no_space")
    assert os.listdir(ws.root) == ["a"] and (ws.root / "a").read_text() == "old"
    # This would fit, but leaves under a twentieth of the disk.
    assert "stay free" in refused(ws.put("files/a", json={"content": big[:250_000]}), 507)
    ok(ws.put("files/a", json={"content": big[:200_000]}))
    # The file does not grow, but the kernel has no room for both versions.
    assert "disk is full" in refused(ws.put("files/a", json={"content": "y" * 200_000}), 507)
    assert os.listdir(ws.root) == ["a"] and (ws.root / "a").read_text() == big[:200_000]
    ok(ws.delete("files/a"), 204)


@pytest.mark.needs_root
@pytest.mark.parametrize("pack", [zip_of, lambda files: tar_of(entry("a", files["a"]))])
def test_an_import_keeps_the_same_space_free(small_disk, pack):
    refusal = small_disk.put("archive", content=pack({"a": bytes(250_000)}))
    assert "PADDOCK_MIN_FREE_MB" in refused(refusal, 507, "no_space")
    assert os.listdir(small_disk.root) == []
    ok(small_disk.put("archive", content=pack({"a": bytes(200_000)})))
