import shutil
import subprocess

import pytest

from scripts.lab.processes import wait_for
from tests.support.api import Api, Session, ok, refused

pytestmark = pytest.mark.needs_root

MB = 2**20
FILL = "while head -c 4000000 /dev/zero >> big; do sleep 0.05; done"


@pytest.fixture
def small_disk(lab):
    image, folder = lab.new_path("disk"), lab.new_path("mount")
    folder.mkdir()
    subprocess.run(["mkfs.ext4", "-q", "-m0", image, "200M"], check=True)
    subprocess.run(["mount", "-o", "loop", image, folder], check=True)
    folder.chmod(0o700)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_only_the_workspace_that_fills_the_disk_is_stopped(lab, small_disk, own_stack):
    stack = own_stack(WORKSPACE_STORAGE_ROOT=str(small_disk), PADDOCK_MIN_FREE_MB="128")
    fields = {"auto_snapshot": False, "max_read_bytes": 200 * MB}
    greedy, other = (Api.new_tenant(lab, stack).workspace(**fields) for _ in range(2))
    bystander = Session(other)
    assert greedy.sh("fallocate -l 170M big")["exit_code"]

    assert "filling" in refused(greedy.tool("shell_exec", command=FILL), 507)
    refused(greedy.tool("shell_exec", command="true"), 507)
    assert shutil.disk_usage(small_disk).free > 64 * MB
    assert other.out("echo small > f; cat f") == bystander.out("cat f") == "small\n"
    ok(other.put("files/note", json={"content": "small"}))
    nearly_all = bytes(shutil.disk_usage(small_disk).free - 4 * MB)
    refused(greedy.put("artifacts/more", content=nearly_all), 507)

    ok(greedy.delete("files/big"), 204)
    session = Session(greedy)
    session.start(FILL)
    wait_for(lambda: session.state()["status"] == "ended")
    assert "disk" in session.state()["end_reason"] and bystander.state()["status"] == "running"
