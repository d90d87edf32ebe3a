"""The settings that the API and sandboxd share, and the host folders that they put off limits."""

import os
import stat
import sys
from functools import cached_property
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from sandboxd import paths
from sandboxd.protocol import hosts

Settings = TypeVar("Settings", bound=Struct)
SETTING_PREFIXES = ("PADDOCK_", "WORKSPACE_", "DATABASE_URL")
Positive = Annotated[int, Meta(gt=0)]

CACHE = "/cache"  # where a native command finds its workspace's package caches

# JSON Schema's terms, in an operator's words.
_TYPES = {"integer": "a whole number", "number": "a number", "string": "text"}
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters",
}


class ConfigurationError(Exception):
    """The service cannot start. The message names the setting and the remedy."""


def from_environment(kind: type[Settings]) -> Settings:
    """Fill a struct whose fields are named after variables. An empty one counts as unset."""
    values = {}
    for setting in msgspec.structs.fields(kind):
        name = setting.encode_name
        if given := os.environ.get(name):
            try:
                values[setting.name] = msgspec.convert(given, setting.type, strict=False)
            except msgspec.ValidationError:
                # Without the value, which may be a secret.
                raise ConfigurationError(f"{name} must be {_takes(setting.type)}.") from None
        elif setting.required:
            raise ConfigurationError(f"{name} must be set.")
    return kind(**values)


def _takes(kind: object) -> str:
    schema = msgspec.json.schema(kind)
    schema = schema.get("anyOf", [schema])[0]  # The other is null.
    if "enum" in schema:
        return f"one of {', '.join(schema['enum'])}"
    bounds = [words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema]
    return ", ".join([schema.get("description") or _TYPES[schema["type"]], *bounds])


def real_folders(listed: str) -> list[str]:
    return [os.path.realpath(folder) for folder in listed.split(":") if folder]


def host_list(setting: str, listed: str) -> tuple[hosts.Pattern, ...]:
    try:
        return hosts.parse_list(listed)
    except ValueError as error:
        raise ConfigurationError(f"{setting}: {error}") from error


def own_folder_at(path: str) -> str | None:
    """The folder of a command's own that leaves no room for the host's `path`, if any."""
    covered = (folder for folder in paths.SCRATCH if paths.within(folder, path))
    return next(covered, None) or paths.first_overlap(path, [paths.WORKSPACE, CACHE])


class Host(Struct, kw_only=True, frozen=True, dict=True):
    storage_root: str = field(name="WORKSPACE_STORAGE_ROOT")
    socket: str = field(name="PADDOCK_SOCKET", default="/run/paddock/sandboxd.sock")
    state_dir: str = field(name="PADDOCK_STATE_DIR", default="/var/lib/paddock")
    also_protected: str = field(name="PADDOCK_PROTECTED_FOLDERS", default="")
    min_free_mb: Annotated[int, Meta(ge=0)] = field(name="PADDOCK_MIN_FREE_MB", default=512)
    toolchains: str = field(name="PADDOCK_TOOLCHAIN_FOLDERS", default="")
    listed_hosts: str = field(name="PADDOCK_ALLOWED_HOSTS", default="")

    def __post_init__(self) -> None:
        _ = self.allowed_hosts  # A faulty list stops the start, not the first request.

    @cached_property
    def allowed_hosts(self) -> tuple[hosts.Pattern, ...]:
        return host_list("PADDOCK_ALLOWED_HOSTS", self.listed_hosts)

    @cached_property
    def secret_folders(self) -> list[str]:
        """The service's own folders, which no command sees."""
        own = [self.storage_root, self.state_dir, os.path.dirname(self.socket)]
        resolved = map(os.path.realpath, own + paths.code_folders())
        return paths.outermost([*resolved, *real_folders(self.also_protected)])

    def root_fault(self, path: str) -> str | None:
        """Why `path` cannot be a workspace's root, if it cannot."""
        # Every tenant's commands read these, and the service runs what is in them.
        shared = [*paths.PROGRAM_FOLDERS, os.path.realpath(sys.base_prefix)]
        return self._fault(path, shared + real_folders(self.toolchains))

    def read_only_fault(self, path: str, root: str) -> str | None:
        """Why commands of the workspace at `root` cannot be shown `path`, if they cannot."""
        if paths.first_overlap(path, [root]):
            return "overlaps the workspace's root"
        if own := own_folder_at(path):
            return f"would cover {own}, which is a command's own"
        return self._fault(path, [])

    def _fault(self, path: str, also: list[str]) -> str | None:
        protected = [*paths.KERNEL_FOLDERS, *self.secret_folders, *also]
        if paths.first_overlap(path, protected):
            return "contains, or lies in, a folder of the system or of the service itself"
        return None if paths.is_plain_absolute(path) else "is not a canonical absolute path"

    def check_storage_root(self, owner: int) -> None:
        root = self.storage_root
        if not os.path.isdir(root) or os.path.realpath(root) != root:
            raise ConfigurationError(
                f"WORKSPACE_STORAGE_ROOT ({root}) must be an existing directory, given as an "
                "absolute, canonical path with no symlink in it."
            )
        status = os.stat(root)
        if status.st_uid != owner or stat.S_IMODE(status.st_mode) & 0o077:
            raise ConfigurationError(
                f"WORKSPACE_STORAGE_ROOT ({root}) must belong to the service account (uid {owner}) "
                "and be closed to others: chown it, and chmod it to 0700."
            )
