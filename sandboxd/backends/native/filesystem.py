"""Building a cell's root. This runs in the cell's own mount namespace."""

import errno
import os
import stat
from contextlib import suppress

from sandboxd import paths
from sandboxd.backends.native.messages import Basis, Bind, Contents, Layout
from sandboxd.backends.native.policy import HIDDEN_IN_PROC
from sandboxd.linux import mounts as m
from sandboxd.linux.libc import AT_FDCWD

_PLAIN = m.MS_NOSUID | m.MS_NODEV
_SEALED = m.MOUNT_ATTR_RDONLY
# The new root is put together over a folder that every host has, and that holds no bind's source.
# All paths are relative to it.
_STAGE = "/proc"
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


def stage_root(basis: Basis) -> list[int]:
    """Put the system together, and return the scratch folders as detached mounts."""
    m.mount("tmpfs", _STAGE, _PLAIN, "mode=0755,size=1m")
    os.chdir(_STAGE)
    for folder in (*paths.SCRATCH, paths.WORKSPACE, "/dev/pts", "/proc", "/etc"):
        os.makedirs("." + folder, exist_ok=True)
    _add(basis.system, [open_source(bind) for bind in basis.system.binds])
    terminals = f"newinstance,ptmxmode=0666,mode=0600,uid={basis.uid},gid={basis.gid},max=64"
    m.mount("devpts", "dev/pts", m.MS_NOSUID | m.MS_NOEXEC, terminals)
    m.mount("proc", "proc", _PLAIN | m.MS_NOEXEC | m.MS_RDONLY, "hidepid=ptraceable")
    for name in HIDDEN_IN_PROC:
        if os.path.exists(f"proc/{name}"):
            _attach(m.open_tree(AT_FDCWD, "dev/null"), f"proc/{name}")
    return _make_scratch(basis.scratch_mb)


def enter_root(layout: Layout, trees: list[int], scratch: list[int]) -> None:
    _add(layout, trees)
    for folder in layout.hidden:
        with suppress(FileNotFoundError, PermissionError):  # Then no command can reach it either.
            m.mount("tmpfs", "." + folder, _PLAIN | m.MS_RDONLY, "mode=0555")
    root = os.open(".", os.O_PATH)
    m.mount_setattr(root, _SEALED, recursive=False)
    os.close(root)
    _mount_scratch(scratch)
    m.pivot_root_here()


def _add(contents: Contents, trees: list[int]) -> None:
    for path, text in contents.files.items():
        with open(_with_parents(path), "xb", buffering=0) as file:
            file.write(text.encode())
    for path, target in contents.links.items():
        os.symlink(target, _with_parents(path))
    for bind, tree in zip(contents.binds, trees, strict=True):
        _attach(tree, _with_parents(bind.target))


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


def _make_scratch(megabytes: int) -> list[int]:
    """One tmpfs, and so one limit, for all scratch folders."""
    size = f"size={megabytes}m,nr_inodes={megabytes * _SCRATCH_FILES_PER_MB}"
    m.mount("tmpfs", "tmp", _PLAIN, size)
    parts = []
    for index in range(len(paths.SCRATCH)):
        os.mkdir(f"tmp/{index}", 0o700)
        parts.append(m.open_tree(AT_FDCWD, f"tmp/{index}"))
    m.detach("tmp")
    return parts


def _mount_scratch(parts: list[int]) -> None:
    """What the layout put beneath one stays, as a read-only mount that nothing can remove."""
    fixed = [f".{folder}/{name}" for folder in paths.SCRATCH for name in os.listdir("." + folder)]
    fixed_trees = [m.open_tree(AT_FDCWD, path) for path in fixed]
    targets = ["." + folder for folder in paths.SCRATCH] + fixed
    for tree, target in zip(parts + fixed_trees, targets, strict=True):
        _attach(tree, target)
