"""The operator's toolchains, a workspace's caches, and a command's whole environment."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from sandboxd.backends.native.toolchains import Toolchains
from sandboxd.config import Config
from sandboxd.host import ConfigurationError
from tests.support.api import ADMIN, refused
from tests.support.daemon import Daemon, frame, reply

pytestmark = pytest.mark.one_database


def test_a_toolchain_is_on_the_path_under_both_its_names(ws, tools):
    assert ws.out("greet") == "hello, a,b\n"
    assert ws.out("command -v greet") == f"{tools.link}/bin/greet\n"
    assert ws.out(f"'{tools.real}/bin/greet'") == "hello, a,b\n"


def test_a_toolchain_cannot_be_changed(ws, tools):
    program = tools.real / "bin/greet"
    before = program.stat()
    for change in ("echo >>", "chmod 777", "rm"):
        assert "Read-only" in ws.sh(f"{change} '{program}'")["stderr"]
        ws.out(f"touch mine && {change} mine")
    assert program.stat().st_ctime_ns == before.st_ctime_ns


def test_a_protected_folder_in_a_toolchain_stays_hidden(ws, tools):
    assert (tools.real / "private/key").exists()
    assert ws.out(f"cd {tools.link} && find . -type f") == "./bin/greet\n"


def test_a_toolchain_cannot_be_attached(api, tools):
    assert "of the system" in refused(api.post(ADMIN, json={"root_path": str(tools.real)}), 400)


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("toolchains", "relative", "absolute path of a folder"),
        ("toolchains", "{}/missing", "absolute path of a folder"),
        ("toolchains", "{}/storage", "protected"),
        ("toolchains", "/", "a command's own"),
        ("toolchains", "/etc", "a command's own"),
        ("toolchain_path", "{}/bin", "cannot see"),
        ("toolchain_path", ".", "cannot see"),
        ("toolchain_env", "NAME", "NAME=value"),
        ("toolchain_env", "PATH=/bin", "PADDOCK_TOOLCHAIN_PATH"),
    ],
)
def test_a_faulty_setting_stops_the_start(tmp_path, setting, value, cause):
    (tmp_path / "storage").mkdir()
    config = Config(storage_root=str(tmp_path / "storage"), **{setting: value.format(tmp_path)})
    with pytest.raises(ConfigurationError, match=cause):
        Toolchains(config)


def test_the_docs_list_the_whole_environment(api):
    ws = api.workspace(allowed_hosts=["localhost"], mount_mode="write_no_delete")
    names = {line.partition("=")[0] for line in ws.out("env").splitlines()} - {"GREETING"}
    page = (Path(__file__).parents[2] / "docs/toolchains.md").read_text()
    section = page.split("## A command's environment")[1].split("\n## ")[0]
    cells = [row.split("|")[1] for row in section.splitlines() if row.startswith("| `")]
    assert names == set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_a_cache_lasts_for_its_own_workspace_alone(api, ws):
    ws.out('echo kept >"$XDG_CACHE_HOME/note"')
    ws.change(mount_mode="write_no_delete")  # Its next command gets another cell.
    assert ws.out("mv /cache/note /cache/renamed && cat /cache/renamed") == "kept\n"
    assert list(ws.root.iterdir()) == []
    assert api.workspace().out("ls -A /cache") == ""


def test_a_narrower_view_has_another_cache_and_a_read_only_one_none(ws):
    ws.out("touch /cache/built-from-everything")
    ws.change(allow_subpaths=["src"])
    assert ws.out("ls -A /cache") == ""
    ws.change(allow_subpaths=[], mount_mode="ro")
    assert ws.out('test ! -e /cache && echo "${XDG_CACHE_HOME-home}"') == "home\n"


def test_a_purge_removes_the_cache(api, ws, stack):
    ws.out("mkdir /cache/closed && chmod 0 /cache/closed /cache")
    cache = stack.storage / ".caches" / ws.id
    assert cache.exists()
    ws.revoke()
    purge = stack.cli("workspaces", "purge", "--tenant", api.tenant_id, "--workspace-id", ws.id)
    assert purge.returncode == 0, purge.stderr
    assert not cache.exists()


@pytest.mark.needs_root
def test_a_root_sandboxd_makes_the_cache_the_services_own(lab):
    with ExitStack() as cleanup:
        daemon = Daemon(lab, cleanup, PADDOCK_SERVICE_USER="65534")
        os.seteuid(65534)
        try:
            connection = cleanup.enter_context(daemon.connect())
        finally:
            os.seteuid(0)
        connection.sendall(frame(daemon.exec_message("touch /cache/note")))
        assert reply(connection)["exit_code"] == 0
    made = [caches := daemon.storage / ".caches", *caches.rglob("*")]
    assert [path.stat().st_uid for path in made] == [65534] * 4


def test_a_link_in_the_caches_place_is_not_followed(ws, stack, tmp_path):
    ws.out("test -d /cache")
    cache = stack.storage / ".caches" / ws.id
    shutil.rmtree(cache)
    cache.symlink_to(tmp_path)
    ws.change(mount_mode="write_no_delete")
    ws.out("test ! -e /cache")
    assert list(tmp_path.iterdir()) == []
