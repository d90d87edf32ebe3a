"""The file layer while commands and other writers work on the same names."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from scripts.lab.processes import wait_for
from tests.files.test_confinement import EVERYTHING, plant, state
from tests.support.api import Workspace, ok

pytestmark = pytest.mark.one_database

SWAPPER = """
import ctypes, os, time
exchange = ctypes.CDLL(None).renameat2
os.symlink(OUTSIDE, "link")
open("started", "w").close()
while not os.path.exists("stop"):
    exchange(-100, b"folder", -100, b"link", 2)
    time.sleep(0.0001)
"""


def test_a_command_that_swaps_a_folder_and_a_link_leads_nothing_out(api):
    ws = api.attach(auto_snapshot=False)
    (outside := api.host_folder / "outside").mkdir()
    (outside / "file").write_text("old OUTSIDE")
    (outside / "OUTSIDE").touch()
    (ws.root / "folder").mkdir()
    before, statuses = state(outside), set()
    real = os.open(ws.root / "folder", os.O_DIRECTORY)
    with ThreadPoolExecutor() as pool:
        code = SWAPPER.replace("OUTSIDE", repr(str(outside)))
        swapper = pool.submit(ws.tool, "code_exec", code=code, timeout=120)
        wait_for((ws.root / "started").exists, 30)
        try:
            for _ in range(20):
                responses = [ws.get("files"), ws.tool("grep_search", text="old")]
                for operation in EVERYTHING.values():
                    plant(ws.root)
                    with open(f"/proc/self/fd/{real}/file", "w") as file:
                        file.write("old")
                    responses.append(operation(ws, "folder/file"))
                assert not [r.text for r in responses if "OUTSIDE" in r.text]
                statuses |= {response.status_code for response in responses}
        finally:
            (ws.root / "stop").touch()
            os.close(real)
    assert ok(swapper.result())["exit_code"] == 0
    assert state(outside) == before
    assert {200, 400} <= statuses <= {200, 204, 400, 404, 409}


def each_on_new_connections(workspaces, work):
    """New connections spread over the workers."""

    def run(number):
        ws = workspaces[number % len(workspaces)]
        headers = {"Authorization": ws.api.headers["Authorization"], "Connection": "close"}
        with httpx.Client(
            base_url=ws.api.base_url, headers=headers, timeout=60, trust_env=False, verify=False
        ) as client:
            return work(Workspace(client, ws.id, ws.root), number)

    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(run, range(6)))


def test_if_match_loses_no_update_among_workers_and_workspaces_on_one_folder(strained):
    ws = strained.attach()
    (ws.root / "counter").write_text("0")

    def add_five(own, _):
        statuses = []
        while statuses.count(200) < 5:
            read = own.get("files/counter")
            body = {"content": str(int(ok(read)["content"]) + 1)}
            put = own.put("files/counter", json=body, headers={"If-Match": read.headers["ETag"]})
            assert put.status_code in (200, 412)
            statuses.append(put.status_code)
        return statuses

    outcomes = each_on_new_connections([ws, strained.attach(ws.root)], add_five)
    assert (ws.root / "counter").read_text() == "30"
    assert any(412 in statuses for statuses in outcomes)


def test_edits_at_once_all_land_and_one_creator_wins(strained):
    ws = strained.workspace()
    (ws.root / "a").write_text("".join(f"<{number}:0>" for number in range(6)))

    def work(own, number):
        made = own.put("files/d/new", json={"content": "x"}, headers={"If-None-Match": "*"})
        for step in range(8):
            old, new = f"<{number}:{step}>", f"<{number}:{step + 1}>"
            ok(own.tool("file_edit", path="a", old_text=old, new_text=new))
        return made.status_code

    assert sorted(each_on_new_connections([ws], work)) == [200] + [412] * 5
    assert (ws.root / "a").read_text() == "".join(f"<{number}:8>" for number in range(6))
    assert sorted(os.listdir(ws.root)) == ["a", "d"]
