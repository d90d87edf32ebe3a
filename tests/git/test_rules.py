"""Who may use the panel, on what, and how much of it."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app import errors, sandbox
from sandboxd.git.status import MAX_FILES
from sandboxd.protocol import git as protocol
from sandboxd.protocol.commands import Policy
from scripts.lab.processes import wait_for
from tests.git.repo import Repo, changes, tree
from tests.support.api import Api, ok, refused

READS = ("git", "git/log", "git/diff", "git/diff?format=patch")
CHANGES = {
    "init": {},
    **{name: {"paths": ["."]} for name in ("stage", "unstage", "discard")},
    "commit": {"message": "m"},
    "switch": {"branch": "b", "create": True},
}
one_database = pytest.mark.one_database


def refuses_changes(ws, status, code=None):
    before = tree(ws.root, with_git=True)
    for name, body in CHANGES.items():
        refused(ws.post(f"git/{name}", json=body), status, code)
    assert tree(ws.root, with_git=True) == before


def test_scopes_tenants_and_the_audit_log(api, stranger, repo):
    repo.write({"a.txt": "changed\n"})
    agent = repo.ws.through(api.with_key("workspace:read", "workspace:write", "workspace:execute"))
    reviewer = repo.ws.through(api.with_key("workspace:review"))
    for path in READS:
        assert agent.get(path).status_code == 200
        refused(reviewer.get(path), 403, "missing_scope")
        refused(repo.ws.through(stranger).get(path), 404)
    refuses_changes(agent, 403, "missing_scope")
    refuses_changes(repo.ws.through(stranger), 404)
    assert Repo(reviewer).do("discard", "a.txt")["files"] == []
    (entry,) = [entry for entry in api.audit() if entry["action"] == "git.change"]
    assert entry["detail"] == {"operation": "discard", "paths": 1}


@one_database
def test_ro_refuses_changes_and_subpaths_refuse_everything(repo):
    repo.write({"a.txt": "changed\n", "new": "fresh\n"})
    repo.ws.change(mount_mode="ro")
    assert "+changed" in repo.diff() and b"+fresh" in repo.patch()
    refuses_changes(repo.ws, 403, "mount_mode_forbids")
    repo.ws.change(mount_mode="rw", allow_subpaths=["src"])
    refuses_changes(repo.ws, 403, "subpath_forbidden")
    for path in READS:
        refused(repo.ws.get(path), 403, "subpath_forbidden")


@one_database
def test_write_no_delete_binds_commands_but_not_the_panel(api):
    repo = Repo(api.workspace(mount_mode="write_no_delete"))
    repo.do("init")
    repo.ws.out("git commit -q --allow-empty -m First && git switch -qc work && touch kept junk")
    repo.ws.out("git add kept && git commit -qm Second")
    assert repo.ws.sh("rm junk")["exit_code"] != 0
    repo.do("discard", "junk")
    repo.do("switch", branch="main")
    assert tree(repo.root) == {}
    assert repo.ws.sh("touch again && rm again")["exit_code"] != 0


@one_database
def test_it_needs_neither_execution_nor_a_container(api):
    repo = Repo(api.attach(isolation="container", allow_execute=False))
    repo.write({"a": "1"})
    repo.do("init")
    assert changes(repo.do("stage", "a")) == {"a": ("added", None)}


@one_database
def test_bad_input_is_refused_and_changes_nothing(repo):
    repo.write({"a.txt": "changed\n"})
    before = tree(repo.root, with_git=True)
    for path in ("/etc/passwd", "../x", "a\0b"):
        refused(repo.ask("discard", "a.txt", path), 400, "invalid_path")
        refused(repo.ask_diff(path=path), 400, "invalid_path")
    for name in ("--output=x", "a..b", "HEAD:a.txt", "@{-1}", "-", "a b", "a\n-", ""):
        refused(repo.ask_diff(base=name), 400)
        refused(repo.ws.get("git/log", params={"ref": name}), 400)
        refused(repo.ask("switch", branch=name, create=True), 400)
    for paths in ([], [""], "a.txt", ["a"] * (protocol.MAX_PATHS + 1)):
        refused(repo.ask("discard", paths=paths), 400)
    for author in ("nobody", "A\nB <a@b>", " <a@b>", {"name": "A"}, 7):
        assert "author" in refused(repo.ask("commit", message="m", author=author), 400)
    refused(repo.ask("commit", message=" \n"), 400)
    refused(repo.ask("discard", ".git"), 404)
    refused(repo.ask_diff(staged=True, commit="HEAD"), 400)
    refused(repo.ws.get("git/log", params={"cursor": "x"}), 400)
    assert tree(repo.root, with_git=True) == before


@one_database
def test_sandboxd_checks_for_itself(api, ws):
    def ask(intent, mode="rw", **fields):
        policy = Policy(api.tenant_id, ws.id, "native", mode, **fields)
        return sandbox.call(protocol.Git(policy, intent), protocol.Status)

    assert ask(protocol.Init()).repository
    for refusal in (
        lambda: ask(protocol.Init(), "ro"),
        lambda: ask(protocol.ReadStatus(), allow_subpaths=("src",)),
        lambda: ask(protocol.Discard([b"../x"])),
        lambda: ask(protocol.ReadDiff(base="--output=x")),
        lambda: ask(protocol.Switch("--orphan=x")),
    ):
        with pytest.raises(errors.Invalid):
            refusal()


@one_database
def test_big_answers_are_bounded_and_say_so(repo):
    repo.commit({}, "Long " * 300_000)
    first = repo.log()
    assert first["items"][0]["message_truncated"] and len(first["items"][0]["message"]) == 10_000
    assert [c["subject"] for c in repo.log(cursor=first["next_cursor"])["items"]] == ["First"]
    repo.write({"a.txt": "line\n" * 300_000})
    cut = ok(repo.ask_diff())
    assert cut["truncated"] and cut["diff"].endswith("+line\n") and len(cut["diff"]) <= 10**6
    assert repo.patch().count(b"+line\n") == 300_000
    repo.write({"big": b"x" * protocol.MAX_DIFF_BYTES})
    assert str(protocol.MAX_DIFF_BYTES) in refused(repo.ask_diff(format="patch"), 413)
    repo.write({f"many/{number}": "" for number in range(MAX_FILES)})
    status = repo.status()
    assert status["files_truncated"] and len(status["files"]) == MAX_FILES
    assert repo.do("discard", ".")["files"] == []


@one_database
def test_another_git_s_lock_is_named_and_left_alone(repo):
    repo.write({"a.txt": "changed\n", ".git/index.lock": ""})
    assert changes(repo.status()) == {"a.txt": (None, "modified")}
    assert "index.lock" in refused(repo.ask("stage", "."), 409)
    (repo.root / ".git/index.lock").unlink()
    repo.write({f"f{number}": "x" for number in range(4)})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: repo.do("stage", f"f{number}"), range(4)))
    assert len(repo.git("diff", "--cached", "--name-only").split()) == 4


@one_database
def test_a_stuck_git_holds_a_command_slot_until_it_is_stopped(lab, own_stack):
    stack = own_stack(PADDOCK_GIT_SECONDS="3", PADDOCK_TENANT_COMMANDS="1")
    api = Api.new_tenant(lab, stack)
    repo = Repo(api.workspace(auto_snapshot=False)).begin({"a.txt": "1\n"})
    repo.git("branch", "other")
    index, lock = repo.root / ".git/index", repo.root / ".git/index.lock"
    index.rename(repo.root / ".git/kept")
    os.mkfifo(index)  # Git takes the lock, and then waits for ever to read this.
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(repo.ask, "switch", branch="other")
        wait_for(lock.exists, 10)
        refused(repo.ws.tool("shell_exec", command="true"), 429)
        assert "PADDOCK_GIT_SECONDS" in refused(stuck.result(), 409)
    assert not lock.exists()
    (repo.root / ".git/kept").replace(index)
    repo.do("switch", branch="other")
    for cell in _cells(stack):
        os.kill(cell, signal.SIGKILL)
    wait_for(lambda: not _cells(stack), 10)
    assert repo.status()["branch"] == "other"
    api.close()


def _children(*pids):
    lists = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/children")]
    return [int(child) for path in lists for child in path.read_text().split()]


def _cells(stack):
    return _children(*_children(stack.child("sandboxd")))
