"""The system call rules, compiled once."""

import os
from functools import cache

import pyseccomp

from sandboxd.backends import syscalls
from sandboxd.backends.native.messages import Filter


def known_number(name: str) -> int:
    """Negative for a call that libseccomp, or this architecture, lacks."""
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def number(name: str) -> int:
    return syscalls.NEW_CALLS.get(name) or known_number(name)


@cache
def compiled(hard_links: bool) -> Filter:
    # A call in another architecture's convention kills the caller: libseccomp's default.
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name, conditions, code in syscalls.denials():
        arguments = [pyseccomp.Arg(i, getattr(pyseccomp, op), a, b) for i, op, a, b in conditions]
        rules.add_rule(pyseccomp.ERRNO(code), number(name), *arguments)
    for name in () if hard_links else ("link", "linkat"):
        rules.add_rule(pyseccomp.NOTIFY, number(name))
    with open(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return Filter(file.read(), {name: number(name) for name in ("seccomp", "linkat")})
