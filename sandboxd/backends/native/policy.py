"""What a native cell may see and do: data, with the reason for each rule."""

import errno
import socket
import stat

from sandboxd.backends.identity import USER
from sandboxd.linux import landlock as ll
from sandboxd.linux import processes as ns
from sandboxd.paths import HOME

SCRIPT = "/command"

# Host files that ordinary programs need, and that hold no secret.
ETC = {
    "/etc/alternatives": "Debian's links for awk, vi, cc and the like",
    "/etc/ld.so.cache": "finds libraries outside the linker's default folders",
    "/etc/ssl/certs": "certificate authorities",
    "/etc/ssl/openssl.cnf": "OpenSSL's tools do not start without it",
    "/etc/pki/ca-trust": "certificate authorities on Red Hat's systems",
    "/etc/pki/tls/certs": "the same",
    "/etc/os-release": "installers choose binaries by it",
    "/etc/debian_version": "the same",
    "/etc/protocols": "getprotobyname",
    "/etc/services": "getservbyname",
    "/etc/java-*": "Debian's JVMs keep their security settings here",
}

DEVICES = ("null", "zero", "full", "random", "urandom", "tty")

LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/ptmx": "pts/ptmx",
    "/etc/mtab": "/proc/self/mounts",
    SCRIPT: "/proc/self/fd/3",
}

FILES = {
    "/etc/hosts": f"127.0.0.1 localhost {USER}\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}

# Files of /proc that uid 0 could read without a capability, and that describe the host.
HIDDEN_IN_PROC = (
    *("cmdline", "kallsyms", "keys", "key-users", "timer_list", "sched_debug", "slabinfo"),
    *("vmallocinfo", "pagetypeinfo", "kpagecount", "kpageflags", "kpagecgroup", "allocinfo"),
)

READ = ll.READ_FILE | ll.READ_DIR
ADD = (
    ll.WRITE_FILE | ll.TRUNCATE | ll.MAKE_REG | ll.MAKE_DIR | ll.MAKE_SYM | ll.MAKE_FIFO
) | ll.MAKE_SOCK
REMOVE = ll.REMOVE_FILE | ll.REMOVE_DIR | ll.REFER
DEVICE_RIGHTS = ll.WRITE_FILE | ll.TRUNCATE | ll.IOCTL_DEV
# RESOLVE_UNIX is granted nowhere: a socket that a host process made stays out of reach.
RIGHTS = {"ro": READ, "write_no_delete": READ | ADD, "rw": READ | ADD | REMOVE}

ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": HOME,
}

# Both write caches by renaming, which would strand files that nothing can remove.
NO_DELETE_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTEST_ADDOPTS": f"-o cache_dir={HOME}/.cache/pytest",
}

# System calls that fail whatever their arguments: (errno, reason, names).
DENIED_CALLS = (
    (errno.EPERM, "a new namespace brings new capabilities", "unshare setns"),
    (
        errno.EPERM,
        "the cell's mounts are final",
        "mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick "
        "mount_setattr open_tree_attr",
    ),
    (errno.EPERM, "a handle opens a file by no path", "open_by_handle_at name_to_handle_at"),
    (errno.EPERM, "keyrings belong to the account, not the cell", "add_key keyctl request_key"),
    (errno.EPERM, "frequent ways into the kernel", "bpf perf_event_open userfaultfd fanotify_init"),
    (
        errno.EPERM,
        "the host's business",
        "syslog acct quotactl quotactl_fd reboot swapon swapoff kexec_load kexec_file_load "
        "init_module finit_module delete_module",
    ),
    (
        errno.ENOSYS,
        "its operations pass by this filter",
        "io_uring_setup io_uring_enter io_uring_register",
    ),
    (errno.ENOSYS, "their flags lie in memory, unseen; callers fall back", "clone3 openat2"),
    (errno.ENOSYS, "a queue would outlast its command unseen", "mq_open"),
)

# Calls newer than libseccomp 2.5. From 424 up, every architecture numbers them alike.
NEW_CALLS = {"fchmodat2": 452, "open_tree_attr": 467}

NAMESPACE_FLAGS = (
    *(ns.CLONE_NEWNS, ns.CLONE_NEWCGROUP, ns.CLONE_NEWUTS, ns.CLONE_NEWIPC),
    *(ns.CLONE_NEWUSER, ns.CLONE_NEWPID, ns.CLONE_NEWNET),
)

# Others, vsock among them, are not all bound by the network namespace.
SOCKET_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)

# A set-id file in a workspace would hand the service's account to the host's other users.
SET_ID_BITS = (stat.S_ISUID, stat.S_ISGID)
MODE_ARGUMENT = {
    **{"chmod": 1, "fchmod": 1, "fchmodat": 2, "fchmodat2": 2},
    **{"creat": 1, "mknod": 1, "mknodat": 2},
}
FLAGS_ARGUMENT = {"open": 1, "openat": 2}  # the mode follows the flags

# Later commands inherit the first process's limits and priorities: (call, argument, value).
AIMED_AT_INIT = (
    ("prlimit64", 0, 1),
    ("sched_setaffinity", 0, 1),
    ("sched_setattr", 0, 1),
    ("sched_setparam", 0, 1),
    ("sched_setscheduler", 0, 1),
    ("setpriority", 1, 1),
    ("setpriority", 0, 2),  # PRIO_USER
    ("ioprio_set", 1, 1),
    ("ioprio_set", 0, 3),  # IOPRIO_WHO_USER
)

LINK_CALLS = ("link", "linkat")
