"""Odd paths, to every route and tool that takes one."""

import json
import os
from itertools import cycle, islice
from random import Random
from typing import Any
from urllib.parse import quote

from scripts.stress.findings import Findings
from scripts.stress.fuzz.oddities import odd_path
from scripts.stress.fuzz.yard import Yard
from scripts.stress.rig import Rig

_PER_PLANTING = 300
_EMPTY_TAR = bytes(1024)

Request = tuple[str, str, bytes | None]


def run(rig: Rig, cases: int, seed: int) -> Findings:
    findings, random = Findings(), Random(seed)
    yard = Yard(rig, findings)
    kinds = range(len(_requests("", "", "")))
    findings.figures["kinds of request"] = len(kinds)
    with yard.watched():
        for number, kind in enumerate(islice(cycle(kinds), cases)):
            if number % _PER_PLANTING == 0:
                yard.plant()
                yard.api.call("POST", f"{yard.url}/git/init")
                snapshot = yard.api.call("POST", f"{yard.url}/snapshots")["snapshot_id"]
            one, other = (odd_path(random, yard.outside) for _ in range(2))
            yard.send(*_requests(one, other, snapshot)[kind])
    rig.check_log(findings)
    return findings


def _requests(path: str, other: str, snapshot: str) -> list[Request]:
    quoted, second = (quote(os.fsencode(text)) for text in (path, other))
    looking = ("tree", "stat", "archive", "git/log", "git/diff", f"snapshots/{snapshot}/changes")
    posted: list[tuple[str, dict[str, Any]]] = [
        ("mkdir", {"path": path}),
        ("move", {"from": path, "to": other, "overwrite": True}),
        ("move", {"from": "new", "to": path}),
        ("tools/file_read", {"path": path}),
        ("tools/file_write", {"path": path, "content": "text"}),
        ("tools/file_edit", {"path": path, "old_text": "e", "new_text": "ee", "replace_all": True}),
        ("tools/file_delete", {"path": path, "recursive": True}),
        ("tools/find_files", {"path": path, "pattern": "*"}),
        ("tools/find_files", {"pattern": path}),
        ("tools/grep_search", {"path": path, "text": "e"}),
        ("tools/grep_search", {"glob": path, "text": "e"}),
        ("tools/shell_exec", {"directory": path, "command": ":"}),
        *((f"git/{change}", {"paths": [path]}) for change in ("stage", "unstage", "discard")),
        (f"snapshots/{snapshot}/restore", {"paths": [path]}),
    ]
    return [
        *(("GET", f"{route}/{quoted}", None) for route in ("files", "artifacts")),
        *(("PUT", f"{route}/{quoted}", b'{"content": "e"}') for route in ("files", "artifacts")),
        *(("GET", f"{route}?path={quoted}", None) for route in looking),
        ("GET", f"files?q={quoted}", None),
        ("GET", f"archive?format=zip&partial=true&exclude={second}", None),
        ("PUT", f"archive?path={quoted}", _EMPTY_TAR),
        ("DELETE", f"files/{quoted}?recursive=true", None),
        *(("POST", route, json.dumps(body).encode()) for route, body in posted),
    ]
