"""The operator's extra programs: read-only folders, PATH entries and variables."""

import os
import re

from sandboxd import paths
from sandboxd.backends.native import policy
from sandboxd.backends.native.messages import Bind, Layout
from sandboxd.config import Config
from sandboxd.host import CACHE, ConfigurationError, own_folder_at
from sandboxd.protocol.commands import ENV_NAME


class Toolchains:
    """Checked once, when sandboxd starts."""

    def __init__(self, config: Config) -> None:
        named = {folder: _real_folder(config, folder) for folder in _entries(config.toolchains)}
        shown = paths.outermost([*paths.PROGRAM_FOLDERS, *named.values()])
        folders = [folder for folder in shown if folder not in paths.PROGRAM_FOLDERS]
        self._binds = [Bind(folder, folder) for folder in folders]
        self._hidden = [f for f in config.secret_folders if paths.first_overlap(f, folders)]
        # Scripts in a toolchain spell its path as the operator does, links and all.
        links = [name for name in paths.outermost(named) if not paths.first_overlap(name, shown)]
        self._links = {name: named[name] for name in links}
        self._env = _variables(config.toolchain_env)
        path = _entries(config.toolchain_path)
        own = (paths.WORKSPACE, paths.HOME, CACHE)
        for entry in path:
            if not any(paths.within(entry, folder) for folder in (*shown, *links, *own)):
                raise ConfigurationError(
                    f"PADDOCK_TOOLCHAIN_PATH: commands cannot see {entry!r}. Add it, or a folder "
                    "that holds it, to PADDOCK_TOOLCHAIN_FOLDERS."
                )
        self._env["PATH"] = ":".join([*path, policy.ENVIRONMENT["PATH"]])

    def add_to(self, layout: Layout) -> None:
        layout.binds += self._binds
        layout.hidden += self._hidden
        layout.links |= self._links
        layout.env |= self._env


def _entries(listed: str) -> list[str]:
    return [os.path.normpath(entry) for entry in listed.split(":") if entry]


def _real_folder(config: Config, folder: str) -> str:
    real = os.path.realpath(folder)
    if not os.path.isabs(folder) or not os.path.isdir(real):
        fault = "is not the absolute path of a folder"
    elif any(paths.within(real, secret) for secret in config.secret_folders):
        fault = "lies in a protected folder"
    elif covered := _clash(folder) or _clash(real):
        fault = f"overlaps {covered}, which is a command's own"
    else:
        return real
    raise ConfigurationError(f"PADDOCK_TOOLCHAIN_FOLDERS: {folder!r} {fault}. Name another.")


def _clash(folder: str) -> str | None:
    return own_folder_at(folder) or paths.first_overlap(folder, paths.KERNEL_FOLDERS)


def _variables(listed: str) -> dict[str, str]:
    found = {}
    # A comma that no `NAME=` follows belongs to the value.
    for entry in filter(None, re.split(r",\s*(?=\w+=)", listed)):
        name, equals, found[name] = entry.partition("=")
        if not equals or not re.match(ENV_NAME, name) or name == "PATH":
            raise ConfigurationError(
                "PADDOCK_TOOLCHAIN_ENV must be NAME=value pairs, with commas between them. "
                "PATH entries go in PADDOCK_TOOLCHAIN_PATH."
            )
    return found
