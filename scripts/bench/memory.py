"""How far a piece of work raises the API worker's memory."""

import re
from collections.abc import Callable
from pathlib import Path

from scripts.lab.stack import Stack


def added_megabytes(stack: Stack, work: Callable[[], object]) -> float:
    master = stack.child("gunicorn")
    worker = Path("/proc", Path(f"/proc/{master}/task/{master}/children").read_text().split()[0])
    (worker / "clear_refs").write_text("5")  # Its peak starts again from the present.
    before = _peak(worker)
    work()
    return (_peak(worker) - before) / 1e6


def _peak(process: Path) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0]) * 1024
