"""What is learnt of a repository before git works on it."""

import os
import re
import stat
from collections.abc import Callable

from sandboxd import paths
from sandboxd.admission import Site
from sandboxd.git.layout import GIT_DIR, Settings
from sandboxd.git.runner import Runner
from sandboxd.protocol.frames import Refused
from sandboxd.protocol.git import Operation

# What says how the repository's files are to be read, with git's default for each. None of these
# names a program or a file, and a value is taken over only if it is one short word.
_TAKEN_OVER = {
    "core.autocrlf": "false",
    "core.eol": "native",
    "core.filemode": "true",
    "core.ignorecase": "false",
    "core.symlinks": "true",
    "core.sharedrepository": "false",
    "core.sparsecheckout": "false",
    "core.sparsecheckoutcone": "false",
    "extensions.objectformat": "sha1",
    "extensions.refstorage": "files",
}
_WORD = re.compile(r"[A-Za-z0-9]{1,16}")
_REMEMBERED = 4096
_OPERATIONS: dict[str, Operation] = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry_pick",
    "REVERT_HEAD": "revert",
}

_settings: dict[object, Settings] = {}


def exists(site: Site) -> bool:
    """For a clear answer only. Confinement does not depend on what was seen here."""
    found = _status(site, ".git")
    if found and (not stat.S_ISDIR(found.st_mode) or _status(site, ".git/commondir")):
        raise Refused(
            "conflict",
            "This workspace's .git is a file, a link or a pointer to another repository. The Git "
            "panel needs a real .git folder: use a clone, not a linked worktree or a submodule.",
        )
    return bool(found and _status(site, ".git/HEAD"))


def operation(site: Site) -> Operation | None:
    return next((kind for name, kind in _OPERATIONS.items() if _status(site, f".git/{name}")), None)


def settings(site: Site, read: Callable[[], Settings]) -> Settings:
    """What `read` said of the repository's configuration, until that file changes."""
    found = _status(site, ".git/config")
    if not found or not stat.S_ISREG(found.st_mode):
        return ()
    stamp = (site.root, found.st_ino, found.st_ctime_ns, found.st_size)
    if (known := _settings.get(stamp)) is None:
        if len(_settings) >= _REMEMBERED:
            _settings.clear()
        known = _settings[stamp] = read()
    return known


def read_settings(git: Runner) -> Settings:
    """Git parses the file as data, in a cell. sandboxd never opens it."""
    keys = f"^({'|'.join(map(re.escape, _TAKEN_OVER))})$"
    query = ["config", f"--file={GIT_DIR}/config", "--no-includes", "-z", "--get-regexp", keys]
    output = git.finish(git.start(query), limit=2**16)
    if output.exit_code != 1:  # None of the keys is set.
        output.checked()
    found = {}
    for record in output.data.decode(errors="replace").split("\0"):
        key, has_value, value = record.partition("\n")
        if key in _TAKEN_OVER and _WORD.fullmatch(value := value if has_value else "true"):
            found[key] = value
    return tuple((key, value) for key, value in found.items() if value != _TAKEN_OVER[key])


def _status(site: Site, name: str) -> os.stat_result | None:
    try:
        fd = paths.open_host(f"{site.root.path}/{name}", os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        return os.fstat(fd)
    finally:
        os.close(fd)
