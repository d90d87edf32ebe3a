"""What exists in a cell of the Git panel, and the configuration that git finds there.

Git reads its configuration, hooks and info/attributes from its "common directory". Here that is
PANEL, a read-only folder of ours, whose links lead to the repository's data and to nothing else.
So there is no moment at which a rewritten .git/config counts.
"""

import os
import re
import shutil
from functools import cache
from pathlib import Path

from sandboxd.admission import Site
from sandboxd.backends.native import policy
from sandboxd.backends.native.layout import base_layout
from sandboxd.backends.native.messages import Layout, Rule
from sandboxd.config import Config
from sandboxd.linux.landlock import EXECUTE
from sandboxd.paths import WORKSPACE
from sandboxd.protocol.frames import Refused

GIT_DIR = f"{WORKSPACE}/.git"
PANEL = "/panel"
# A second git directory, for work that needs an index other than the repository's.
SPARE_GIT_DIR = f"{PANEL}/spare"

Settings = tuple[tuple[str, str], ...]

_DATA = ("objects", "refs", "packed-refs", "logs", "shallow", "worktrees", "info/exclude")

# (key, value, reason)
_FIXED = (
    ("core.repositoryFormatVersion", "1", "so that the repository's object format counts"),
    ("core.quotePath", "false", "people read the names in a diff"),
    ("core.untrackedCache", "false", "a planted cache would hide new files"),
    ("core.commitGraph", "false", "a planted graph would give a commit another tree"),
    ("core.useReplaceRefs", "false", "and so would a replacement"),
    ("core.bigFileThreshold", "64m", "a larger file is not read into memory for a diff"),
    ("maintenance.auto", "false", "it would be a second process"),
    ("log.mailmap", "false", "authors are shown as they were committed"),
    ("advice.statusHints", "false", "they name commands that the panel does not have"),
)

_ENVIRONMENT = {
    # Git then finds no git to start in a submodule, where that one's configuration would count.
    "PATH": "/nowhere",
    "GIT_EXEC_PATH": "/nowhere",
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
}


class GitSite(Site, frozen=True):
    """`settings` are those taken over from the repository. None: there is no repository yet."""

    settings: Settings | None


@cache
def program() -> str:
    found = shutil.which("git", path=policy.ENVIRONMENT["PATH"])
    if not found:
        raise Refused("sandbox_unavailable", "The Git panel needs git: install it on this host.")
    return os.path.realpath(found)


@cache
def _loaders() -> set[str]:
    """The kernel asks for the right to execute a program's loader too. Git shares ours."""
    return set(re.findall(r"/\S*/ld-[^/\s]*$", Path("/proc/self/maps").read_text(), re.MULTILINE))


def git_layout(config: Config, site: GitSite) -> Layout:
    layout = base_layout(config, site)
    layout.rules += [Rule(path, EXECUTE) for path in (program(), *_loaders())]
    layout.env = dict(_ENVIRONMENT)
    if site.settings is None:
        return layout
    layout.env["GIT_COMMON_DIR"] = PANEL
    layout.links |= {f"{PANEL}/{name}": f"{GIT_DIR}/{name}" for name in _DATA}
    layout.links[f"{SPARE_GIT_DIR}/index"] = "/tmp/index"
    settings = [*((key, value) for key, value, _reason in _FIXED), *site.settings]
    layout.files |= {
        f"{PANEL}/config": "".join("[{}]\n{} = {}\n".format(*k.split("."), v) for k, v in settings),
        # This outranks .gitattributes, where `* -diff` would hide every change from the reviewer.
        f"{PANEL}/info/attributes": "* !diff\n",
        f"{SPARE_GIT_DIR}/HEAD": "ref: refs/heads/spare\n",
    }
    return layout
