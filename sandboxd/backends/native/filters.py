"""The policy's system call rules, compiled once."""

import errno
import os
from functools import cache

import pyseccomp
from pyseccomp import Arg

from sandboxd.backends.native import policy
from sandboxd.backends.native.messages import Filter

_INT = 0xFFFFFFFF  # The kernel ignores the upper half of an int, so a comparison must too.
_O_TMPFILE_BIT = os.O_TMPFILE & ~os.O_DIRECTORY


def number(name: str) -> int:
    """Negative for a call that this architecture lacks."""
    return policy.NEW_CALLS.get(name) or int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def _has(argument: int, bit: int) -> Arg:
    return Arg(argument, pyseccomp.MASKED_EQ, bit, bit)


@cache
def compiled(hard_links: bool) -> Filter:
    # A call in another architecture's convention kills the caller: libseccomp's default.
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)

    def deny(name: str, *conditions: Arg, code: int = errno.EPERM) -> None:
        rules.add_rule(pyseccomp.ERRNO(code), number(name), *conditions)

    for code, _reason, names in policy.DENIED_CALLS:
        for name in names.split():
            deny(name, code=code)
    for flag in policy.NAMESPACE_FLAGS:
        deny("clone", _has(0, flag))
    highest = max(policy.SOCKET_FAMILIES)
    for name in ("socket", "socketpair"):
        deny(name, Arg(0, pyseccomp.GT, highest), code=errno.EAFNOSUPPORT)
        for family in set(range(highest)) - set(policy.SOCKET_FAMILIES):
            deny(name, Arg(0, pyseccomp.EQ, family), code=errno.EAFNOSUPPORT)
    for bit in policy.SET_ID_BITS:
        for name, mode in policy.MODE_ARGUMENT.items():
            deny(name, _has(mode, bit))
        for name, flags in policy.FLAGS_ARGUMENT.items():
            for creates in (os.O_CREAT, _O_TMPFILE_BIT):
                deny(name, _has(flags, creates), _has(flags + 1, bit))
    for name, argument, value in policy.AIMED_AT_INIT:
        deny(name, Arg(argument, pyseccomp.MASKED_EQ, _INT, value))
    if not hard_links:
        for name in policy.LINK_CALLS:
            rules.add_rule(pyseccomp.NOTIFY, number(name))

    with open(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return Filter(file.read(), {name: number(name) for name in ("seccomp", "linkat")})
