"""Commits, and finding the one that a name means."""

import re

from sandboxd.git.runner import Runner
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.git import Log, LoggedCommit, ReadLog

_FIELDS = ("%H", "%P", "%an", "%ae", "%aI", "%B")
_PAGE_BYTES = 2**20
_MESSAGE_CHARACTERS = 10_000
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def find(git: Runner, revision: str) -> str | None:
    output = git.finish(git.start(["rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"]))
    found = "" if output.exit_code == 1 else output.checked().data.decode().strip()
    return found if found.isalnum() else None  # `^main` is answered with a mark before the id.


def resolve(git: Runner, revision: str) -> str:
    if commit := find(git, revision):
        return commit
    raise Refused("not_found", f"No commit is named {revision}. Give a branch, a tag or an id.")


def read(git: Runner, intent: ReadLog) -> Log:
    start = resolve(git, intent.start) if intent.start else find(git, "HEAD")
    if not start:
        return Log(None, [], more=False)
    page = [f"--skip={intent.skip}", f"--max-count={intent.limit + 1}"]
    query = ["log", "-z", f"--format={'%x00'.join(_FIELDS)}", *page, start, *pathspec(intent.path)]
    output = git.finish(git.start(query), _PAGE_BYTES).checked()
    fields = output.data.decode(errors="replace").split("\0")
    # A page ends with its last whole commit, unless the very first one is too long for it.
    width = len(_FIELDS)
    count = max((len(fields) - 1) // width, output.truncated)
    fields += [""] * width
    commits = [_commit(*fields[i * width : (i + 1) * width]) for i in range(count)]
    return Log(start, commits[: intent.limit], output.truncated or count > intent.limit)


def pathspec(*paths: bytes) -> list[str]:
    """Empty paths are left out. With none, it means everything."""
    return ["--", *(pattern for path in paths if path for pattern in _patterns(path))]


def _patterns(path: bytes) -> list[str]:
    """Arguments reach the cell as UTF-8, so any other byte of a name is matched by a wildcard."""
    name = path.decode(errors="surrogateescape")
    if not _NOT_UTF8.search(name):
        return [f":(literal){name}"]
    pattern = _NOT_UTF8.sub("[![:print:]]", re.sub(r"[*?[\\]", r"\\\g<0>", name))
    return [f":(glob){pattern}", f":(glob){pattern}/**"]


def _commit(commit: str, parents: str, name: str, email: str, at: str, text: str) -> LoggedCommit:
    message = text[:_MESSAGE_CHARACTERS].rstrip("\n")
    cut = len(text) > _MESSAGE_CHARACTERS
    return LoggedCommit(commit, parents.split(), name, email, at, message, cut)
