"""What an agent can plant in a repository. Each control is an unconfined git that falls for it."""

import shutil
import threading
from types import SimpleNamespace

import pytest

from tests.git.repo import Repo, changes, tree
from tests.support.api import refused

pytestmark = pytest.mark.one_database

GIT = shutil.which("git")
SECRET = "only-outside-the-workspace"
HOOKS = ("pre-commit", "post-commit", "post-checkout", "post-index-change", "reference-transaction")


def program(repo, name=".git/payload"):
    """Leaves a mark in the folder that git starts it in, which the panel's cell could write."""
    repo.write({name: '#!/bin/sh\n: > RAN\ntest -f "$1" && cat "$1"\nexit 0\n'})
    (repo.root / name).chmod(0o755)
    return name


def configure(repo, text, name=".git/config"):
    with open(repo.root / name, "a") as file:
        file.write(text)


def git_as_filter(repo):
    """Needs no shell. Git, the one program that the cell may run, acts on the name it is given."""
    (repo.root / ".git/git-bugreport").symlink_to(GIT)
    repo.commit({".gitattributes": "*.txt filter=x\n"})
    return '[filter "x"]\nclean = .git/git-bugreport\n'


def hooks(repo, folder=".git/hooks"):
    for name in HOOKS:
        program(repo, f"{folder}/{name}")


def hooks_path(repo):
    hooks(repo, ".git/others")
    configure(repo, "[core]\nhooksPath = .git/others\n")


def filters(repo, kinds=("clean", "smudge")):
    repo.commit({".gitattributes": "*.txt filter=x\n"})
    configure(repo, '[filter "x"]\n' + "".join(f"{kind} = {program(repo)}\n" for kind in kinds))


def diff_driver(repo, kind):
    repo.write({".git/info/attributes": "* diff=x\n"})
    configure(repo, f'[diff "x"]\n{kind} = {program(repo)}\n')


def included(repo, section):
    repo.write({".git/more": git_as_filter(repo)})
    configure(repo, f"[{section}]\npath = more\n")


def worktree_config(repo):
    configure(repo, "[core]\nrepositoryFormatVersion = 1\n[extensions]\nworktreeConfig = true\n")
    configure(repo, git_as_filter(repo), ".git/config.worktree")


def submodule(repo):
    inner = Repo(SimpleNamespace(root=repo.root / "sub"))
    inner.root.mkdir()
    payload = git_as_filter(inner.begin({"c.txt": "1"}))
    repo.commit({".gitmodules": '[submodule "sub"]\npath = sub\nurl = ./sub\nignore = none\n'})
    configure(repo, '[submodule]\nrecurse = true\n[submodule "sub"]\nurl = ./sub\n')
    configure(inner, payload)
    inner.write({"c.txt": "2"})


PROGRAMS = {
    "hooks": hooks,
    "hooks_path": hooks_path,
    "filter": filters,
    "filter_process": lambda repo: filters(repo, ["process"]),
    "diff_command": lambda repo: diff_driver(repo, "command"),
    "textconv": lambda repo: diff_driver(repo, "textconv"),
    "external_diff": lambda repo: configure(repo, f"[diff]\nexternal = {program(repo)}\n"),
    "fsmonitor": lambda repo: configure(repo, f"[core]\nfsmonitor = {program(repo)}\n"),
    "git_as_filter": lambda repo: configure(repo, git_as_filter(repo)),
    "signing": lambda r: configure(r, f"[commit]\ngpgSign\n[gpg]\nprogram = {program(r)}\n"),
    "include": lambda repo: included(repo, "include"),
    "include_if": lambda repo: included(repo, 'includeIf "onbranch:**"'),
    "worktree_config": worktree_config,
    "submodule": submodule,
}


def use_the_panel(repo, branch="other"):
    """Every route, each with work to do."""
    repo.write({"a.txt": f"for {branch}\n", "src/b.txt": "unwanted\n", "new.txt": branch})
    return [
        repo.ws.get("git"),
        repo.ws.get("git/log"),
        repo.ask_diff(),
        repo.ask_diff(format="patch"),
        repo.ask_diff(commit="HEAD"),
        repo.ask("init"),
        repo.ask("switch", branch=branch, create=True),
        repo.ask("stage", "."),
        repo.ask("unstage", "src"),
        repo.ask("discard", "src"),
        repo.ask("commit", message="Reviewed"),
        repo.ask("switch", branch="main"),
    ]


def use_git(repo):
    repo.write({"a.txt": "own\n"})  # Of the same size, so that git has to read it.
    for command in (["status"], ["diff"], ["add", "-A"], ["commit", "-m", "Control"]):
        repo.git(*command, check=False)


def marks(repo):
    return [*repo.root.rglob("RAN"), *repo.root.rglob("git-bugreport-*")]


@pytest.fixture
def outside(api):
    """A repository beside the workspace, which the service's account could read and write."""
    return Repo(api.attach()).begin({"a.txt": SECRET, "hidden.txt": SECRET})


@pytest.mark.parametrize("plant", PROGRAMS)
def test_no_planted_program_runs(repo, plant):
    PROGRAMS[plant](repo)
    answers = use_the_panel(repo)
    assert [answer.text for answer in answers if answer.status_code != 200] == []
    assert marks(repo) == []
    use_git(repo)
    assert marks(repo)


def git_file(repo, outside):
    shutil.rmtree(repo.root / ".git")
    repo.write({".git": f"gitdir: {outside.root}/.git\n"})


def link(name):
    def plant(repo, outside):
        (repo.root / name).rename(repo.root / f"{name}.old")
        (repo.root / name).symlink_to(outside.root / name)

    return plant


def work_tree(repo, outside):
    configure(repo, f"[core]\nworktree = {outside.root}\n")


def alternates(repo, outside):
    repo.write({".git/objects/info/alternates": f"{outside.root}/.git/objects\n"})
    repo.write({".git/refs/heads/main": outside.git("rev-parse", "HEAD")})


def reflog(repo, outside):
    (repo.root / ".git/logs/HEAD").unlink()
    (repo.root / ".git/logs/HEAD").symlink_to(outside.root / "hidden.txt")


WAYS_OUT = {
    "git_file": git_file,
    "git_link": link(".git"),
    "objects_link": link(".git/objects"),
    "refs_link": link(".git/refs"),
    "index_link": link(".git/index"),
    "reflog_link": reflog,
    "commondir": lambda repo, outside: repo.write({".git/commondir": f"{outside.root}/.git\n"}),
    "core_worktree": work_tree,
    "alternates": alternates,
}


@pytest.mark.parametrize("plant", WAYS_OUT)
def test_nothing_outside_is_read_or_changed(repo, outside, plant):
    repo.status()  # The cell is warm before the plant.
    WAYS_OUT[plant](repo, outside)
    before = tree(outside.root, with_git=True)
    for answer in use_the_panel(repo):
        assert answer.status_code in (200, 404, 409), answer.text
        assert SECRET not in answer.text
    assert tree(outside.root, with_git=True) == before
    leaked = repo.git("diff", "main", check=False)
    repo.git("add", "-A", check=False)
    repo.git("switch", "-c", "control", check=False)
    repo.git("tag", "control", repo.git("hash-object", "-w", "a.txt", check=False), check=False)
    repo.write({"a.txt": "control"})
    repo.git("add", "a.txt", check=False)
    assert SECRET in leaked or tree(outside.root, with_git=True) != before


def test_a_folder_that_became_a_link_is_not_followed(repo, outside):
    outside.write({"b.txt": SECRET})
    before = tree(outside.root)
    shutil.rmtree(repo.root / "src")
    (repo.root / "src").symlink_to(outside.root)
    assert (repo.root / "src/b.txt").read_text() == SECRET
    assert SECRET not in repo.diff()
    refused(repo.ask("discard", "src/hidden.txt"), 404)
    assert repo.do("discard", ".")["files"] == []
    assert tree(outside.root) == before


def test_a_configuration_that_is_rewritten_meanwhile_never_counts(repo):
    config = repo.root / ".git/config"
    payload, clean, stop = git_as_filter(repo), config.read_text(), threading.Event()

    def rewrite():
        while not stop.wait(0.001):
            for text in (clean, clean + payload):
                config.with_suffix(".new").write_text(text)
                config.with_suffix(".new").replace(config)

    agent = threading.Thread(target=rewrite)
    agent.start()
    try:
        answers = [answer for turn in range(3) for answer in use_the_panel(repo, f"b{turn}")]
    finally:
        stop.set()
        agent.join()
    assert {answer.status_code for answer in answers} == {200}
    assert marks(repo) == []
    use_git(repo)
    assert marks(repo)


def test_attributes_and_replacements_hide_nothing_from_the_reviewer(repo):
    innocent = repo.git("rev-parse", "HEAD")
    repo.commit({"a.txt": "backdoor\n", ".gitattributes": "* -diff\n"}, "Guilty")
    repo.git("replace", "HEAD", innocent)
    repo.git("config", "status.showUntrackedFiles", "no")
    repo.write({"src/b.txt": "another\n", "new": "n"})
    assert "another" not in repo.git("diff") and "+another" in repo.diff()
    assert "Guilty" not in repo.git("log") and "+backdoor" in repo.diff(commit="HEAD")
    assert "new" not in repo.git("status", "--short") and "new" in changes(repo.status())
