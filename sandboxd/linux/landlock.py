"""Landlock rulesets by descriptor, on the `landlock` package's plumbing."""

import ctypes
import os
from collections.abc import Iterable

from landlock import plumbing

EXECUTE = 1 << 0
WRITE_FILE = 1 << 1
READ_FILE = 1 << 2
READ_DIR = 1 << 3
REMOVE_DIR = 1 << 4
REMOVE_FILE = 1 << 5
MAKE_DIR = 1 << 7
MAKE_REG = 1 << 8
MAKE_SOCK = 1 << 9
MAKE_FIFO = 1 << 10
MAKE_SYM = 1 << 12
REFER = 1 << 13
TRUNCATE = 1 << 14
IOCTL_DEV = 1 << 15
RESOLVE_UNIX = 1 << 16
SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0
SCOPE_SIGNAL = 1 << 1
RULE_PATH_BENEATH = 1

# What each ABI version added: (file rights, scopes).
ADDED = {
    1: (REFER - 1, 0),
    2: (REFER, 0),
    3: (TRUNCATE, 0),
    5: (IOCTL_DEV, 0),
    6: (0, SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL),
    9: (RESOLVE_UNIX, 0),
}

_create_ruleset = plumbing.get_create_ruleset()
_add_rule = plumbing.get_add_rule()
_restrict_self = plumbing.get_restrict_self()


class _RulesetAttr(plumbing.RulesetAttr):
    _fields_ = (("handled_access_net", ctypes.c_uint64), ("scoped", ctypes.c_uint64))


def abi_version() -> int:
    """0 where the kernel has no Landlock."""
    ctypes.set_errno(0)  # The package reads errno after calls that succeed, too.
    try:
        return int(plumbing.landlock_abi_version())
    except Exception:
        # While wording its error the package parses the kernel's name, which can itself fail.
        return 0


def restrict_self(abi: int, rules: Iterable[tuple[int, int]]) -> None:
    """Deny every right that `abi` knows, except each rule's beneath its descriptor."""
    known = [added for version, added in ADDED.items() if version <= abi]
    handled, scoped = (sum(column) for column in zip(*known, strict=True))
    attr = _RulesetAttr(handled, 0, scoped)
    ctypes.set_errno(0)
    ruleset = _create_ruleset(ctypes.byref(attr), ctypes.sizeof(attr), 0)
    for fd, rights in rules:
        rule = plumbing.PathBeneathAttr(rights & handled, fd)
        ctypes.set_errno(0)
        _add_rule(ruleset, RULE_PATH_BENEATH, ctypes.byref(rule), 0)
    ctypes.set_errno(0)
    _restrict_self(ruleset, 0)
    os.close(ruleset)
