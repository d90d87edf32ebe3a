"""Building a cell's root. This runs in the cell's own mount namespace."""

import errno
import os
import stat
from contextlib import suppress

from sandboxd import paths
from sandboxd.backends.native.messages import Bind, Spec
from sandboxd.backends.native.policy import HIDDEN_IN_PROC
from sandboxd.linux import mounts as m
from sandboxd.linux.libc import AT_FDCWD

_PLAIN = m.MS_NOSUID | m.MS_NODEV
_SEALED = m.MOUNT_ATTR_RDONLY
# The new root is put together over a folder that every host has. All paths are relative to it.
_STAGE = "/tmp"
_SCRATCH_FILES_PER_MB = 256


def open_source(bind: Bind) -> int:
    """A detached copy of the very folder that was checked, with its final flags."""
    source = paths.open_host(bind.source, os.O_PATH)
    if bind.identity and paths.identity(source) != bind.identity:
        raise OSError(errno.ESTALE, "it was replaced")
    tree = m.open_tree(source)
    os.close(source)
    flags = m.MOUNT_ATTR_NOSUID | (0 if bind.device else m.MOUNT_ATTR_NODEV)
    m.mount_setattr(tree, flags | (0 if bind.writable else _SEALED))
    return tree


def enter_root(spec: Spec, trees: list[int]) -> None:
    layout = spec.layout
    m.mount("tmpfs", _STAGE, _PLAIN, "mode=0755,size=1m")
    os.chdir(_STAGE)
    for folder in (*paths.SCRATCH, paths.WORKSPACE, "/dev/pts", "/proc", "/etc"):
        os.makedirs("." + folder, exist_ok=True)
    for path, text in layout.files.items():
        with open(_with_parents(path), "xb", buffering=0) as file:
            file.write(text.encode())
    for path, target in layout.links.items():
        os.symlink(target, _with_parents(path))
    for bind, tree in zip(layout.binds, trees, strict=True):
        _attach(tree, _with_parents(bind.target))
    for folder in layout.hidden:
        with suppress(FileNotFoundError, PermissionError):  # Then no command can reach it either.
            m.mount("tmpfs", "." + folder, _PLAIN | m.MS_RDONLY, "mode=0555")

    terminals = f"newinstance,ptmxmode=0666,mode=0600,uid={spec.uid},gid={spec.gid},max=64"
    m.mount("devpts", "dev/pts", m.MS_NOSUID | m.MS_NOEXEC, terminals)
    m.mount("proc", "proc", _PLAIN | m.MS_NOEXEC | m.MS_RDONLY, "hidepid=ptraceable")
    for name in HIDDEN_IN_PROC:
        if os.path.exists(f"proc/{name}"):
            _attach(m.open_tree(AT_FDCWD, "dev/null"), f"proc/{name}")

    root = os.open(".", os.O_PATH)
    m.mount_setattr(root, _SEALED, recursive=False)
    os.close(root)
    _mount_scratch(spec.scratch_mb)
    m.pivot_root_here()


def _with_parents(path: str) -> str:
    parent = "." + os.path.dirname(path)
    if not os.path.isdir(parent):
        os.makedirs(parent)
    return "." + path


def _attach(tree: int, target: str) -> None:
    if not os.path.lexists(target):
        (os.mkdir if stat.S_ISDIR(os.fstat(tree).st_mode) else os.mknod)(target)
    m.move_mount(tree, target)
    os.close(tree)


def _mount_scratch(megabytes: int) -> None:
    """One tmpfs, and so one limit, for all scratch folders.

    What the layout put beneath one of them stays, as a read-only mount that nothing can remove.
    """
    fixed = [f".{folder}/{name}" for folder in paths.SCRATCH for name in os.listdir("." + folder)]
    fixed_trees = [m.open_tree(AT_FDCWD, path) for path in fixed]
    size = f"size={megabytes}m,nr_inodes={megabytes * _SCRATCH_FILES_PER_MB}"
    m.mount("tmpfs", "tmp", _PLAIN, size)
    parts = []
    for index in range(len(paths.SCRATCH)):
        os.mkdir(f"tmp/{index}", 0o700)
        parts.append(m.open_tree(AT_FDCWD, f"tmp/{index}"))
    targets = ["." + folder for folder in paths.SCRATCH] + fixed
    for tree, target in zip(parts + fixed_trees, targets, strict=True):
        _attach(tree, target)
