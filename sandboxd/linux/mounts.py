"""mount(2), and the descriptor-based mount calls of Linux 5.12."""

import os
import struct

from sandboxd.linux.libc import (
    AT_EMPTY_PATH,
    AT_FDCWD,
    AT_RECURSIVE,
    AT_SYMLINK_NOFOLLOW,
    checked,
    libc,
    syscall,
)

SYS_OPEN_TREE = 428
SYS_MOVE_MOUNT = 429
SYS_MOUNT_SETATTR = 442

MS_RDONLY = 0x1
MS_NOSUID = 0x2
MS_NODEV = 0x4
MS_NOEXEC = 0x8
MS_REC = 0x4000
MS_PRIVATE = 0x40000
MNT_DETACH = 0x2
MOUNT_ATTR_RDONLY = 0x1
MOUNT_ATTR_NOSUID = 0x2
MOUNT_ATTR_NODEV = 0x4
OPEN_TREE_CLONE = 0x1
MOVE_MOUNT_F_EMPTY_PATH = 0x4


def mount(kind: str, target: str, flags: int, options: str = "") -> None:
    name = kind.encode()
    checked(libc.mount(name, os.fsencode(target), name, flags, options.encode()), target)


def open_tree(directory: int, path: str = "") -> int:
    """A detached copy of the mounts at and beneath a place. A link is copied, not followed."""
    flags = OPEN_TREE_CLONE | os.O_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW
    return syscall(SYS_OPEN_TREE, path, directory, os.fsencode(path), flags)


def mount_setattr(tree: int, attributes: int, *, recursive: bool = True) -> None:
    attr = struct.pack("QQQQ", attributes, 0, 0, 0)
    flags = AT_EMPTY_PATH | (AT_RECURSIVE if recursive else 0)
    syscall(SYS_MOUNT_SETATTR, "mount_setattr", tree, b"", flags, attr, len(attr))


def move_mount(tree: int, target: str) -> None:
    name = os.fsencode(target)
    syscall(SYS_MOVE_MOUNT, target, tree, b"", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH)


def detach(target: str) -> None:
    checked(libc.umount2(os.fsencode(target), MNT_DETACH), target)


def pivot_root_here() -> None:
    """Make the working directory the root, and let go of the old one."""
    checked(libc.pivot_root(b".", b"."), "pivot_root")
    detach(".")
    os.chdir("/")
