"""The reviewer's changes.

Those that take paths act on exactly the files that the status lists beneath them, through git's
plumbing. `git add` would start a git in each submodule, and `git clean` would go by whatever the
ignore rules had become meanwhile.
"""

from collections.abc import Iterable, Iterator

from sandboxd.git import history, spare, status
from sandboxd.git.runner import Runner
from sandboxd.git.status import Entry
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.git import ChangedFile, Commit, Discard, Stage, Switch, Unstage

# Without its filter such a file would be committed whole, or in the clear. Marked as required and
# given no program, the filter makes git refuse the file.
_VITAL_FILTERS = ("lfs", "annex", "git-crypt", "crypt")
_REQUIRE_FILTERS = [part for f in _VITAL_FILTERS for part in ("-c", f"filter.{f}.required=true")]


def init(git: Runner) -> None:
    git.run("init", "--quiet", "--template=", "--initial-branch=main")


def stage(git: Runner, intent: Stage) -> None:
    files = [entry.file for entry in _select(git, intent.paths, "--no-renames")]
    gone = [file.path for file in files if file.unstaged == "deleted"]
    present = [
        file.path.removesuffix(b"/")
        for file in files
        if file.conflicted or file.unstaged not in (None, "deleted")
    ]
    # The step that can fail goes first, so that a refusal leaves the index as it was.
    _each(git, present, *_REQUIRE_FILTERS, "update-index", "--add", "--remove", "--replace")
    replaced = set(present)
    _each(git, [path for path in gone if path not in replaced], "update-index", "--force-remove")


def unstage(git: Runner, intent: Unstage) -> None:
    lines = []
    for file, in_head in _select(git, intent.paths):
        if file.staged == "renamed":
            lines += [b"0 %s\t%s" % (in_head.split()[1], file.path)]
            lines += [b"%s\t%s" % (in_head, file.old_path)]
        elif file.staged:
            lines += [b"%s\t%s" % (in_head, file.path)]
    if lines:
        git.run("update-index", "-z", "--index-info", stdin=b"\0".join([*lines, b""]))


def discard(git: Runner, intent: Discard) -> None:
    """Back to what is staged. Ignored files and nested repositories stay."""
    files = [entry.file for entry in _select(git, intent.paths, "--no-renames")]
    _refuse_conflicts(files, "so it has no one version to go back to")
    nested = {file.path[:-1] for file in files if file.path.endswith(b"/")}
    if named := nested.intersection(intent.paths):
        message = f"{_shown(min(named))} is a repository of its own. Delete it as a folder."
        raise Refused("conflict", message)
    # `git add -N` announces a file and stores nothing of it.
    announced = [file.path for file in files if file.unstaged == "added"]
    untracked = [f.path for f in files if f.unstaged == "untracked" and f.path[:-1] not in nested]
    if untracked or announced:
        spare.remove(git, untracked + announced)
    _each(git, announced, "update-index", "--force-remove")
    changed = [file.path for file in files if file.unstaged not in (None, "added", "untracked")]
    _each(git, changed, "checkout-index", "--force", "--index")


def commit(git: Runner, intent: Commit) -> None:
    files = [entry.file for entry in status.entries(git, "--untracked-files=no", "--no-renames")]
    _refuse_conflicts(files, "so nothing can be committed")
    if not any(file.staged for file in files) and not history.find(git, "MERGE_HEAD"):
        raise Refused("conflict", "Nothing is staged, so there is nothing to commit. Stage first.")
    author = ["-c", f"user.name={intent.name}", "-c", f"user.email={intent.email}"]
    git.run(*author, "commit", "--quiet", "--file=-", stdin=intent.message.encode())


def switch(git: Runner, intent: Switch) -> None:
    if not intent.create and not history.find(git, f"refs/heads/{intent.branch}"):
        raise Refused("not_found", f"No branch is named {intent.branch}. `create` makes one.")
    options = ["--quiet", "--no-guess", "--no-overwrite-ignore"]
    git.run("switch", *options, *(["--create"] if intent.create else []), intent.branch)


def _each(git: Runner, files: list[bytes], *command: str) -> None:
    if files:
        git.run(*command, "-z", "--stdin", stdin=b"\0".join([*files, b""]))


def _select(git: Runner, paths: list[bytes], *options: str) -> list[Entry]:
    """The changed files at or beneath these paths. A path that git knows nothing of is refused."""
    wanted = set(paths)
    unknown = wanted - {b""}
    selected = []
    for entry in status.entries(git, *options):
        if matched := wanted.intersection(_with_folders([entry.file.path, entry.file.old_path])):
            selected.append(entry)
            unknown -= matched
    if unknown:
        unknown.difference_update(_with_folders(git.run("ls-files", "-z").split(b"\0")))
    if unknown:
        message = f"Git has no file {_shown(min(unknown))}: it is misspelt, ignored or gone."
        raise Refused("not_found", f"{message} Nothing was changed.")
    return selected


def _with_folders(files: Iterable[bytes | None]) -> Iterator[bytes]:
    yield b""
    for path in files:
        while path:
            yield path
            path = path.rpartition(b"/")[0]


def _refuse_conflicts(files: list[ChangedFile], consequence: str) -> None:
    if path := next((file.path for file in files if file.conflicted), None):
        message = f"{_shown(path)} has a conflict, {consequence}. Resolve it and stage it."
        raise Refused("conflict", message)


def _shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
