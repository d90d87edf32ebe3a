"""One workspace's trouble stays its own."""

import subprocess
import time

import pytest

from sandboxd.backends.cell import readable
from sandboxd.linux import mounts
from scripts.lab.processes import wait_for
from tests.support.daemon import frame, reply


@pytest.mark.needs_root
def test_a_mount_that_hangs_holds_up_no_other_workspace(daemon):
    sandboxd = daemon()
    (sandboxd.storage / "other").mkdir()
    with sandboxd.connect() as stuck, sandboxd.connect() as other:
        stuck.sendall(frame(sandboxd.exec_message("touch up; sleep 20")))
        wait_for((sandboxd.root / "up").exists)
        # FUSE with no server, as a network mount whose server has gone.
        with open("/dev/fuse", "r+b", buffering=0) as fuse:
            options = f"fd={fuse.fileno()},rootmode=40000,user_id=0,group_id=0"
            mounts.mount("fuse", str(sandboxd.root), 0, options)
            try:
                time.sleep(0.3)  # The guard looks every tenth of a second.
                other.sendall(frame(sandboxd.exec_message("echo ok", workspace="other")))
                assert readable(other.fileno(), 30) and reply(other)["stdout"] == b"ok\n"
            finally:
                fuse.close()
                subprocess.run(["umount", "--lazy", sandboxd.root], check=True)


def test_a_tenants_sessions_run_only_so_many_commands_together(daemon):
    sandboxd = daemon(PADDOCK_TENANT_SESSIONS="1")
    named = {"session": "s", "stamp": "x"}

    def start(tenant):
        name = {"tenant": tenant, "workspace": "w", **named}
        command = {"text": "read _"}
        return sandboxd.ask(
            {"type": "StartCommand", "name": name, "command": command, "wait": False}
        )

    for tenant in "tu":
        policy = sandboxd.exec_message("", tenant=tenant)["policy"]
        sandboxd.ask({"type": "OpenSession", "policy": policy, "owner": "o", **named})
    assert [start("t").get("code") for _ in range(9)] == [None] * 8 + ["too_many"]
    assert "code" not in start("u")
    name = {"tenant": "t", "workspace": "w", **named}
    sandboxd.ask({"type": "StopCommand", "name": name, "command": "1"})
    wait_for(lambda: "code" not in start("t"))
