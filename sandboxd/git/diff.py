"""Diffs and patches. Untracked files are in them as new ones."""

from sandboxd.git import history, spare
from sandboxd.git.layout import SPARE_GIT_DIR
from sandboxd.git.runner import Runner
from sandboxd.git.status import NO_SUBMODULE_FILES, UNTRACKED
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.git import MAX_DIFF_BYTES, Diff, ReadDiff

_MAX_NESTED = 100


def read(git: Runner, intent: ReadDiff) -> Diff:
    command, path = ["diff", NO_SUBMODULE_FILES, *_form(intent)], history.pathspec(intent.path)
    tracked = git.start([*command, *_sides(git, intent), *path])
    others = []
    if not intent.staged and not intent.commit:
        others = _untracked(git, path, intent.patch)
    nested = [name for name in others if name.endswith(b"/")][:_MAX_NESTED]
    new = [name for name in others if name and not name.endswith(b"/")]
    first = git.finish(tracked, intent.max_bytes).checked()
    if first.truncated or not new:
        return Diff(first.data, first.truncated, nested)
    untracked = git.start([*spare.OPTIONS, *command, spare.fill(git, new), "--"], SPARE_GIT_DIR)
    second = git.finish(untracked, intent.max_bytes - len(first.data)).checked()
    return Diff(first.data + second.data, second.truncated, nested)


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


def _sides(git: Runner, intent: ReadDiff) -> list[str]:
    base = history.resolve(git, intent.base) if intent.base and intent.base != "HEAD" else None
    if intent.commit:
        commit = history.resolve(git, intent.commit)
        return [base or _or_nothing(git, intent.base or f"{commit}^"), commit]
    # Whoever applies a patch has HEAD, but not this repository's index.
    if intent.base or intent.patch or intent.staged:
        return [*(["--cached"] if intent.staged else []), base or _or_nothing(git, "HEAD")]
    # Of a conflict git would otherwise leave out what is as either side had it.
    return ["--ours"]


def _or_nothing(git: Runner, revision: str) -> str:
    """Before the first commit, every file is new."""
    return history.find(git, revision) or spare.empty_tree(git)
