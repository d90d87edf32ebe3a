"""sandboxd's own check of a policy. It believes nothing that the API says about a path."""

import os
from functools import lru_cache

from msgspec import Struct

from sandboxd import paths
from sandboxd.config import Config
from sandboxd.protocol.commands import Folder, Policy
from sandboxd.protocol.frames import Refused


class Account(Struct, frozen=True):
    uid: int
    gid: int
    groups: tuple[int, ...]


class Site(Struct, frozen=True):
    """An admitted policy, with the folders that it names as they are now.

    A cell serves only a site equal to the one that it was made for.
    """

    policy: Policy
    account: Account
    root: Folder
    visible: tuple[Folder, ...]  # the root, or those of its subpaths that exist
    readable: tuple[Folder, ...]
    git: Folder | None  # a real .git directory, where the mount mode treats it apart

    def inside(self, folder: Folder, mount_point: str) -> str:
        """Where a command sees a part of the workspace."""
        return mount_point + folder.path.removeprefix(self.root.path)

    def in_place(self) -> bool:
        """Whether each folder that a cell mounted is still at its path."""
        movable = self.visible if self.policy.attached or self.policy.allow_subpaths else ()
        return all(_if_real(folder.path) == folder for folder in (*movable, *self.readable))


def admit(config: Config, policy: Policy, account: Account) -> Site:
    root = _folder(_checked_root(config, policy), "The workspace's folder")
    if policy.attached and policy.attached != root:
        raise Refused("folder_unavailable", "The workspace's folder was replaced. Attach it again.")
    visible: tuple[Folder, ...] = (root,)
    if policy.allow_subpaths:
        found = (_if_real(f"{root.path}/{p}") for p in paths.outermost(policy.allow_subpaths))
        visible = tuple(filter(None, found))
    readable = paths.outermost(policy.read_only_folders)
    return Site(
        policy,
        account,
        root,
        visible,
        tuple(_folder(path, "One of read_only_folders") for path in readable),
        _if_real(f"{root.path}/.git") if policy.mount_mode == "write_no_delete" else None,
    )


@lru_cache(maxsize=1024)
def _checked_root(config: Config, policy: Policy) -> str:
    root = policy.attached.path if policy.attached else f"{config.storage_root}/{policy.workspace}"
    native_only = policy.mount_mode == "write_no_delete" or policy.allowed_hosts
    faults = [
        ("The root", policy.attached and config.root_fault(root)),
        *(
            ("A read-only folder", config.read_only_fault(p, root))
            for p in policy.read_only_folders
        ),
        *(("A subpath", not paths.is_plain(p) and "is not plain") for p in policy.allow_subpaths),
        ("container_target", paths.container_target_fault(policy.container_target)),
        ("This policy", native_only and policy.isolation != "native" and "needs native isolation"),
    ]
    for subject, fault in faults:
        if fault:
            raise Refused("invalid_request", f"{subject} {fault}.")
    return root


def _folder(path: str, subject: str) -> Folder:
    try:
        return Folder(path, paths.identity_at(path))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        message = f"{subject} is gone, closed or now a link ({reason}). Restore or attach it again."
        raise Refused("folder_unavailable", message) from error


def _if_real(path: str) -> Folder | None:
    try:
        return Folder(path, paths.identity_at(path))
    except OSError:
        return None
