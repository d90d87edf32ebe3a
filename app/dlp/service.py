"""What a workspace's `dlp_mode` does to content on its way out."""

import operator
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from app.dlp import scanner
from app.dlp.output import OutputFilter
from app.dlp.rules import BINARY, CONTACT, NUL_BYTE, Rule
from app.errors import Forbidden
from app.workspaces.workspace import Workspace

__all__ = [
    "OutputFilter",
    "Sensitivity",
    "combined",
    "highest",
    "labels",
    "screen",
    "screen_file",
    "withheld",
]

Sensitivity = list[dict[str, Any]]


def screen(workspace: Workspace, data: bytes) -> Sensitivity | None:
    """What the content holds, or None where DLP is off. Refuses what `deny` does not let out."""
    return _screen(workspace, scanner.reader(data))


def screen_file(workspace: Workspace, fd: int) -> Sensitivity | None:
    """The same for the whole of an open file. Its position stays where it is."""
    return _screen(workspace, partial(os.pread, fd))


def withheld(workspace: Workspace, content: bytes | int) -> bool:
    """Whether `screen` would refuse these bytes, or this open file."""
    if workspace.dlp_mode != "deny":
        return False
    read = partial(os.pread, content) if isinstance(content, int) else scanner.reader(content)
    return any(scanner.find(read, _refused))


def labels(found: Sensitivity | None) -> dict[str, Any]:
    """An answer's field for the findings, which it lacks where DLP is off."""
    return {} if found is None else {"sensitivity": found}


def combined(*lists: Sensitivity | None) -> Sensitivity | None:
    """The findings of several files or streams, added up."""
    return _merged(lists, operator.add)


def highest(*lists: Sensitivity | None) -> Sensitivity | None:
    """The findings of several versions of one text: each rule's count where it is highest."""
    return _merged(lists, max)


def _merged(
    lists: Sequence[Sensitivity | None], total: Callable[[int, int], int]
) -> Sensitivity | None:
    if all(found is None for found in lists):
        return None
    merged: dict[tuple[str, str], dict[str, Any]] = {}
    for item in (item for found in lists for item in found or ()):
        before = merged.get(key := (item["class"], item["rule"]), {"count": 0})
        merged[key] = item | before | {"count": total(before["count"], item["count"])}
    return [merged[key] for key in sorted(merged)]


def _refused(rule: Rule) -> bool:
    return rule.kind != CONTACT


def _screen(workspace: Workspace, read: scanner.Reader) -> Sensitivity | None:
    if workspace.dlp_mode == "off":
        return None
    denying = workspace.dlp_mode == "deny"
    tally = scanner.Tally()
    named: set[Rule] = set()  # A refusal gives no counts, so one finding of each rule is enough.
    for rule, _ in scanner.find(read, lambda rule: rule not in named and tally.wants(rule)):
        tally.add(rule)
        if denying and _refused(rule):
            named.add(rule)
        if denying and rule is NUL_BYTE:
            break  # The answer is settled, and such a file may be gigabytes long.
    found = tally.sensitivity()
    classes = sorted({item["class"] for item in found} - {CONTACT})
    if denying and classes:
        hint = " (a NUL byte, which UTF-16 text has too)" if BINARY in classes else ""
        raise Forbidden(
            f"DLP refuses this content: it holds {', '.join(classes)}{hint}. Work without it, or "
            "ask an admin to remove the value or change the workspace's dlp_mode.",
            "dlp_denied",
            {"classes": classes, "rules": [i["rule"] for i in found if i["class"] != CONTACT]},
        )
    return found
