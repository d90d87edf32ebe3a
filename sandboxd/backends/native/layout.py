"""From a site to the layout of the cell that runs its commands."""

import glob
import os
import re
from functools import cache

from sandboxd import paths
from sandboxd.admission import Account, Site
from sandboxd.backends import identity
from sandboxd.backends.native import caches, policy
from sandboxd.backends.native.messages import Bind, Contents, Layout, Rule
from sandboxd.backends.native.toolchains import Toolchains
from sandboxd.config import Config
from sandboxd.linux.landlock import EXECUTE

PROXY_PORT = 3128
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@cache
def _system() -> tuple[list[Bind], dict[str, str]]:
    programs = [path for path in paths.PROGRAM_FOLDERS if os.path.exists(path)]
    links = {path: os.readlink(path) for path in programs if os.path.islink(path)}
    etc = [path for pattern in policy.ETC for path in glob.glob(pattern) if os.path.exists(path)]
    binds = [Bind(os.path.realpath(path), path) for path in programs + etc if path not in links]
    binds += [Bind(f"/dev/{name}", f"/dev/{name}", device=True) for name in policy.DEVICES]
    return binds, links | policy.LINKS


def system(account: Account) -> Contents:
    """What every cell holds."""
    return Contents(*_system(), policy.FILES | identity.etc_files(account, paths.HOME))


def base_layout(config: Config, site: Site) -> Layout:
    """The workspace, and the rights to it and to the system. Nothing may be executed yet."""
    binds, _ = _system()
    mode = site.policy.mount_mode
    workspace = [
        Bind(folder.path, site.inside(folder, paths.WORKSPACE), mode != "ro", folder.identity)
        for folder in site.visible
    ]
    rules = [
        Rule("/", policy.READ),
        Rule("/dev", policy.DEVICE_RIGHTS),
        *(Rule(folder, policy.RIGHTS["rw"]) for folder in paths.SCRATCH),
        *(Rule(bind.target, policy.RIGHTS[mode]) for bind in workspace),
    ]
    if site.git:
        rules.append(Rule(f"{paths.WORKSPACE}/.git", policy.REMOVE, site.git.identity))
    return Layout(
        binds=workspace,
        links={},
        files={},
        hidden=[f for f in config.secret_folders if any(paths.within(f, b.target) for b in binds)],
        rules=rules,
        env=identity.ENVIRONMENT | policy.ENVIRONMENT,
    )


def command_layout(config: Config, toolchains: Toolchains, site: Site) -> Layout:
    layout = base_layout(config, site)
    layout.rules.append(Rule("/", EXECUTE))
    if site.policy.mount_mode != "ro":
        caches.add_to(layout, config.storage_root, site)
    if site.policy.allowed_hosts:
        _add_proxy(layout, site.policy.allowed_hosts)
    toolchains.add_to(layout)
    for folder in site.readable:
        if not any(paths.within(folder.path, target) for target in _mounted(layout)):
            layout.binds.append(Bind(folder.path, folder.path, identity=folder.identity))
    if site.policy.mount_mode == "write_no_delete":
        layout.hard_links = False
        layout.env |= policy.NO_DELETE_ENVIRONMENT
    if site.policy.attached:
        _answer_at_host_path(layout, site.root.path)
    return layout


def _mounted(layout: Layout) -> list[str]:
    return [bind.target for bind in (*_system()[0], *layout.binds)]


def _add_proxy(layout: Layout, allowed_hosts: tuple[str, ...]) -> None:
    layout.listen_port = PROXY_PORT
    url = f"http://127.0.0.1:{PROXY_PORT}"
    # Loopback is the cell's own, unless the workspace names a server on the host's.
    named = {re.sub(r":[0-9]+$", "", host).strip("[]") for host in allowed_hosts}
    direct = ",".join(name for name in _LOOPBACK_NAMES if name not in named)
    # Programs differ in which case they read.
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    layout.env |= variables | {name.upper(): value for name, value in variables.items()}
    layout.env["NODE_USE_ENV_PROXY"] = "1"


def _answer_at_host_path(layout: Layout, root: str) -> None:
    # A link, since a second mount beneath /tmp would inherit /tmp's right to remove.
    taken = [paths.WORKSPACE, *_system()[1], *layout.links, *_mounted(layout)]
    covers_scratch = any(paths.within(folder, root) for folder in paths.SCRATCH)
    if not covers_scratch and not paths.first_overlap(root, taken):
        layout.links[root] = paths.WORKSPACE
