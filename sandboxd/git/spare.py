"""An index in the cell's own /tmp, by which git compares or removes untracked files."""

from collections.abc import Iterable

from sandboxd.git.layout import SPARE_GIT_DIR
from sandboxd.git.runner import Runner

# Nothing in this index is ever committed or checked out, so every file may be named in it.
OPTIONS = ("-c", "core.protectNTFS=false", "-c", "core.sparseCheckout=false")


def empty_tree(git: Runner) -> str:
    return git.run("hash-object", "-t", "tree", "--stdin").decode().strip()


def fill(git: Runner, files: Iterable[bytes]) -> str:
    """Make it hold just these names, and return the empty tree to compare it with.

    Their entries match no file, so git takes each one's mode and content from the workspace.
    """
    nothing = empty_tree(git)
    entries = b"".join(b"100644 %s\t%s\0" % (b"1" * len(nothing), path) for path in files)
    git.run(*OPTIONS, "read-tree", "--empty", git_dir=SPARE_GIT_DIR)
    git.run(*OPTIONS, "update-index", "-z", "--index-info", stdin=entries, git_dir=SPARE_GIT_DIR)
    return nothing


def remove(git: Runner, files: Iterable[bytes]) -> None:
    """Remove exactly these files, and the folders that this empties. No link is followed."""
    git.run(*OPTIONS, "read-tree", "--reset", "-u", fill(git, files), git_dir=SPARE_GIT_DIR)
