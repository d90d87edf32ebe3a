"""What DLP adds to a read, a command and an export, for each megabyte of real source."""

import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path

from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack("sqlite")
    wire = Wire.to(stack)
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = b"".join(source.read_bytes() for source in sources)
    urls = {}
    for mode in ("off", "label", "deny"):
        urls[mode] = url = wire.new_workspace(dlp_mode=mode, auto_snapshot=False)
        root = stack.storage / url.rpartition("/")[2]
        (root / "large").write_bytes(text[-1_000_000:])
        (root / "tree").mkdir()
        for source in sources:
            (root / "tree" / source.name).write_bytes(source.read_bytes())

    uses: dict[str, tuple[Callable[[str], object], float]] = {
        "a read": (lambda url: wire.raw("GET", f"{url}/files/large"), 1),
        "command output": (lambda url: wire.shell(url, "cat large"), 1),
        "an export": (
            lambda url: wire.raw("GET", f"{url}/archive?path=tree&format=tar"),
            len(text) / 1e6,
        ),
    }
    for name, (use, megabytes) in uses.items():
        off, *screened = race({mode: partial(use, url) for mode, url in urls.items()}, 40)
        for timing in screened:
            added = (timing.median - off.median) / megabytes
            report.figure(f"DLP `{timing.name}` adds to {name}", added, "ms/MB", 5)
