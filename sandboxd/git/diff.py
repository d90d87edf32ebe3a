"""Diffs and patches. Untracked files are in them as new ones."""

from sandboxd.git import history, spare
from sandboxd.git.layout import SPARE_GIT_DIR
from sandboxd.git.runner import Runner
from sandboxd.git.status import NO_SUBMODULE_FILES, UNTRACKED
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.git import MAX_DIFF_BYTES, Diff, ReadDiff

_MAX_NESTED = 100


def read(git: Runner, intent: ReadDiff) -> Diff:
    try:
        return _read(git, intent, "HEAD^{commit}")
    except Refused:
        # Asked only now, since it takes as long as a small diff.
        if history.find(git, "HEAD"):
            raise
    git.end_all()  # One may hold the spare index open, and /tmp could then not be cleared.
    return _read(git, intent, spare.empty_tree(git))  # Before the first commit, every file is new.


def _read(git: Runner, intent: ReadDiff, head: str) -> Diff:
    command, path = ["diff", NO_SUBMODULE_FILES, *_form(intent)], history.pathspec(intent.path)
    sides = _sides(git, intent, head)
    # Not in a patch: taken path by path, the parts would remove the old name twice.
    if intent.staged and intent.path and not intent.patch:
        path = history.pathspec(intent.path, _old_name(git, sides, intent.path))
    tracked = git.start([*command, *sides, *path])
    others = []
    if not intent.staged and not intent.commit:
        others = _untracked(git, path, intent.patch)
    nested = [name for name in others if name.endswith(b"/")][:_MAX_NESTED]
    new = [name for name in others if name and not name.endswith(b"/")]
    untracked = None
    if new:
        untracked = git.start([*spare.OPTIONS, *command, spare.fill(git, new), "--"], SPARE_GIT_DIR)
    first = git.finish(tracked, intent.max_bytes).checked()
    if first.truncated or not untracked:
        return Diff(first.data, first.truncated, nested)
    second = git.finish(untracked, intent.max_bytes - len(first.data)).checked()
    return Diff(first.data + second.data, second.truncated, nested)


def _old_name(git: Runner, sides: list[str], path: bytes) -> bytes:
    """Empty unless the file was renamed. Git shows it as new unless it is given both names."""
    fields = git.run("diff", "-z", "--name-status", "--diff-filter=R", *sides, "--").split(b"\0")
    return dict(zip(fields[2::3], fields[1::3], strict=True)).get(path, b"")


def _untracked(git: Runner, path: list[str], all_of_them: bool) -> list[bytes]:
    listing = git.finish(git.start([*UNTRACKED, *path]))
    if all_of_them and b"could not open directory" in listing.errors:
        cause = listing.errors.decode(errors="replace").strip()
        message = "A patch would miss files. Open their folder, or name it in .gitignore."
        raise Refused("conflict", f"{message} Git says:\n{cause}")
    return listing.whole().split(b"\0")


def _form(intent: ReadDiff) -> list[str]:
    if intent.whole:
        # Only a patch lets a binary file's content out.
        return [f"--unified={MAX_DIFF_BYTES}", *(["--text"] if intent.patch else [])]
    return ["--binary"] if intent.patch else []


def _sides(git: Runner, intent: ReadDiff, head: str) -> list[str]:
    base = None
    if intent.base:
        base = head if intent.base == "HEAD" else history.resolve(git, intent.base)
    if intent.commit:
        commit = history.resolve(git, intent.commit)
        return [base or history.find(git, f"{commit}^") or spare.empty_tree(git), commit]
    # Whoever applies a patch has HEAD, but not this repository's index.
    if base or intent.patch or intent.staged:
        return [*(["--cached"] if intent.staged else []), base or head]
    # Of a conflict git would otherwise leave out what is as either side had it.
    return ["--ours"]
