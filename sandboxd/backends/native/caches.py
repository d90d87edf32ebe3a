"""A workspace's package caches, which outlast its cells and lie outside its files."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sandboxd import paths
from sandboxd.admission import Account, Site
from sandboxd.backends.native import policy
from sandboxd.backends.native.messages import Bind, Layout, Rule
from sandboxd.host import CACHE
from sandboxd.linux.libc import libc

log = logging.getLogger("sandboxd")

ENVIRONMENT = {
    "XDG_CACHE_HOME": CACHE,  # pip, uv, Poetry, Yarn 1, Go's build cache
    "npm_config_cache": f"{CACHE}/npm",
    "CARGO_HOME": f"{CACHE}/cargo",
    "GOMODCACHE": f"{CACHE}/go-mod",
    "UV_LINK_MODE": "copy",  # No hard link crosses from one mount to another.
}


def add_to(layout: Layout, storage_root: str, site: Site) -> None:
    """Without this, as in `ro`, programs keep their caches in the cell's own home."""
    # What was built from the whole workspace must not be read once only a part is shown.
    view = hashlib.sha256(repr(sorted(site.policy.allow_subpaths)).encode()).hexdigest()[:16]
    names = (".caches", site.policy.workspace, view)
    try:
        with _files_as(site.account):
            identity = _make(storage_root, names)
    except OSError as error:
        # On a full disk, the command may be the one that frees it.
        log.warning("workspace %s has no lasting cache: %s", site.policy.workspace, error)
        return
    layout.binds.append(Bind(os.path.join(storage_root, *names), CACHE, True, identity))
    layout.rules.append(Rule(CACHE, policy.RIGHTS["rw"]))
    layout.env |= ENVIRONMENT


def _make(root: str, names: tuple[str, ...]) -> str:
    with ExitStack() as opened:
        opened.callback(os.close, folder := paths.open_host(root))
        for name in names:
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=folder)
            folder = paths.open_beneath(folder, name, os.O_PATH | os.O_DIRECTORY)
            opened.callback(os.close, folder)
        return paths.identity(folder)


@contextmanager
def _files_as(account: Account) -> Iterator[None]:
    """This thread alone uses files as the account, so root has nothing to chown afterwards."""
    gid, uid = libc.setfsgid(account.gid), libc.setfsuid(account.uid)
    try:
        yield
    finally:
        libc.setfsuid(uid)
        libc.setfsgid(gid)
