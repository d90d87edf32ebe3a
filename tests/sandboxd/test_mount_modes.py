"""Each mount mode against each way of changing a file. Unconfined, every one of them works."""

import shlex
import subprocess

import pytest

pytestmark = pytest.mark.one_database

EXCHANGE = "import ctypes; exit(ctypes.CDLL(None).renameat2(-100, b'a', -100, b'b', 2))"
RENAME = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'"
ADDS = {
    "create": "echo new > c",
    "mkdir": "mkdir made",
    "symlink": "ln -s a c",
    "overwrite": "echo other > a",
    "truncate": "truncate -s 0 a",
    "chmod": "chmod 600 a",
}
REMOVES = {
    "unlink": "rm a",
    "rmdir": "rmdir empty",
    "rename": f"{RENAME} a c",
    "rename over": f"{RENAME} a b",
    "rename into a folder": f"{RENAME} a empty/a",
    "exchange": f"python3 -c {shlex.quote(EXCHANGE)}",
    "link": "ln a c",
    "link into a folder": "ln a empty/a",
    "move out": 'mv a "$TMPDIR"',
}
ALLOWED = {"rw": ADDS | REMOVES, "write_no_delete": ADDS, "ro": {}}


def furnish(folder):
    (folder / "empty").mkdir(parents=True)
    for name in "ab":
        (folder / name).write_text(name)
    return folder


def tree(folder):
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_text())
        for path in folder.rglob("*")
    }


@pytest.fixture(scope="module")
def unconfined(tmp_path_factory):
    """The tree that each action leaves when nothing is in its way."""
    left = {}
    for name, command in (ADDS | REMOVES).items():
        folder = furnish(tmp_path_factory.mktemp("control"))
        before = tree(folder)
        env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path_factory.mktemp("out"))}
        subprocess.run(command, shell=True, cwd=folder, env=env, check=True)
        left[name] = tree(folder)
        assert left[name] != before
    return left


def check(ws, unconfined, allowed, host_folder, seen_as):
    for number, (name, command) in enumerate((ADDS | REMOVES).items()):
        folder = furnish(host_folder / f"case{number}")
        before = tree(folder)
        result = ws.sh(f"cd {seen_as}/case{number} && echo there && {command}")
        assert result["stdout"] == "there\n"
        assert (result["exit_code"] == 0) == (name in allowed), (name, result)
        assert tree(folder) == (unconfined[name] if name in allowed else before), name


@pytest.mark.parametrize("mode", ALLOWED)
def test_in_the_workspace(api, unconfined, mode):
    ws = api.workspace(mount_mode=mode)
    check(ws, unconfined, ALLOWED[mode], ws.root, ".")


def test_at_an_attached_folders_host_path(api, unconfined):
    ws = api.attach(mount_mode="write_no_delete")
    check(ws, unconfined, ADDS, ws.root, ws.root)


@pytest.mark.parametrize("mode", ALLOWED)
def test_in_a_real_git_folder_that_appears_later(api, unconfined, mode):
    ws = api.workspace(mount_mode=mode)
    ws.out("true")
    (ws.root / ".git").mkdir()
    unlinked = {name: None for name in ADDS | REMOVES if not name.startswith("link")}
    allowed = unlinked if mode == "write_no_delete" else ALLOWED[mode]
    check(ws, unconfined, allowed, ws.root / ".git", ".git")


@pytest.mark.parametrize("mode", ALLOWED)
def test_through_a_git_link(api, unconfined, mode):
    ws = api.workspace(mount_mode=mode)
    (ws.root / ".git").symlink_to(".")
    check(ws, unconfined, ALLOWED[mode], ws.root, ".git")


def test_a_git_file_or_a_deeper_git_folder_grants_nothing(api, unconfined):
    ws = api.workspace(mount_mode="write_no_delete")
    (ws.root / ".git").write_text("gitdir: .")
    check(ws, unconfined, ADDS, ws.root / "sub/.git", "sub/.git")
    assert ws.sh("rm .git")["exit_code"]


def test_git_is_no_way_to_remove_a_name(api):
    ws = api.workspace(mount_mode="write_no_delete")
    ws.out("mkdir .git d; touch a")
    for attempt in (f"{RENAME} a .git/a", f"{RENAME} d .git/d", "rmdir .git", "mv .git other"):
        assert ws.sh(attempt)["exit_code"], attempt
    assert ws.sh("ln -s ../a .git/l; rm .git/l; rm .git/../a")["exit_code"]
    (ws.root / ".git").rename(ws.root / "was-git")
    assert ws.sh("touch was-git/f; rm was-git/f")["exit_code"]
    assert set(tree(ws.root)) == {"a", "d", "was-git", "was-git/f"}


def test_daily_work_goes_on_without_deleting(api):
    ws = api.workspace()
    ws.out("git init -q; echo 'X = 1' > module.py")
    ws.change(mount_mode="write_no_delete")
    pool = "import module, concurrent.futures as f; print(*f.ProcessPoolExecutor(2).map(abs, [-1]))"
    assert ws.out(f"python3 -c '{pool}'") == "1\n"
    assert ws.out("git add -A && git commit -qm one && git ls-files") == "module.py\n"
    assert ws.out("touch /tmp/a; ln /tmp/a /tmp/b; rm /tmp/a; ls /tmp") == "b\n"
