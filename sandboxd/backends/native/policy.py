"""What a native cell may see and do: data, with the reason for each rule."""

from sandboxd.backends.identity import USER
from sandboxd.linux import landlock as ll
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
    "/etc/maven/m2.conf": "Debian's Maven does not start without it; settings.xml holds passwords",
    "/etc/maven/logging": "the same",
    "/etc/fonts": "whatever draws text finds its fonts by it",
    "/etc/mime.types": "development servers take content types from it",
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
