"""An index in the cell's own /tmp, by which git compares or removes untracked files."""

import hashlib
from collections.abc import Iterable

from sandboxd.git.layout import SPARE_GIT_DIR
from sandboxd.git.runner import Runner

# Nothing in this index is ever committed or checked out, so every file may be named in it.
OPTIONS = ("-c", "core.protectNTFS=false", "-c", "core.sparseCheckout=false")


def empty_tree(git: Runner) -> str:
    is_sha256 = git.settings.get("extensions.objectformat") == "sha256"
    return hashlib.new("sha256" if is_sha256 else "sha1", b"tree 0\0").hexdigest()


def fill(git: Runner, files: Iterable[bytes]) -> str:
    """Make it hold just these names, and return the empty tree to compare it with.

    Their entries match no file, so git takes each one's mode and content from the workspace.
    """
    nothing = empty_tree(git)
    entries = b"".join(b"100644 %s\t%s\0" % (b"1" * len(nothing), path) for path in files)
    filling = git.start([*OPTIONS, "update-index", "-z", "--index-info"], SPARE_GIT_DIR, clear=True)
    git.finish(filling, stdin=entries).checked()
    return nothing


def remove(git: Runner, files: Iterable[bytes]) -> None:
    """Remove exactly these files, and the folders that this empties. No link is followed."""
    git.run(*OPTIONS, "read-tree", "--reset", "-u", fill(git, files), git_dir=SPARE_GIT_DIR)
