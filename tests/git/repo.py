"""A workspace's repository, from both sides: the panel's, and an unconfined git's."""

import os
import subprocess

from tests.support.api import ok

_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Agent" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "agent@paddock.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, *arguments, check=True, stdin=b""):
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=_ENV, capture_output=True, input=stdin
    )
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).strip()


def tree(folder, with_git=False):
    """Each file's content and whether it may be executed, and each link's target."""
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file())
        and (with_git or ".git" not in path.relative_to(folder).parts)
    }


def changes(status):
    return {file["path"]: (file["staged"], file["unstaged"]) for file in status["files"]}


class Repo:
    def __init__(self, ws):
        self.ws, self.root = ws, ws.root

    def git(self, *arguments, **options):
        return git(self.root, *arguments, **options)

    def begin(self, files, *options):
        self.git("init", "-b", "main", *options)
        self.commit(files, "First")
        return self

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="More"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-F", "-", stdin=message.encode())

    def status(self):
        return ok(self.ws.get("git"))

    def log(self, **query):
        return ok(self.ws.get("git/log", params=query))

    def ask_diff(self, **query):
        return self.ws.get("git/diff", params=query)

    def diff(self, **query):
        return ok(self.ask_diff(**query))["diff"]

    def patch(self, **query):
        response = self.ask_diff(format="patch", **query)
        assert response.status_code == 200, response.text
        return response.content

    def ask(self, change, *paths, **body):
        return self.ws.post(f"git/{change}", json={"paths": paths} if paths else body)

    def do(self, change, *paths, **body):
        return ok(self.ask(change, *paths, **body))
