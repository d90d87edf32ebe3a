"""Import and export beside tar, on a real tree; and a worker's memory with 1 GB."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any

from scripts.bench.memory import added_megabytes
from scripts.bench.timing import Report, race, seconds_of
from scripts.bench.trees import corpus, real_tree
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab
from scripts.launch.first_run import TENANT

_CHUNK = 2**20
_RUNS = 3


class _Archives:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.stack = lab, lab.stack("sqlite")
        self.wire = Wire.to(self.stack)
        self.wire.connection.blocksize = _CHUNK
        self.url = self.wire.new_workspace(auto_snapshot=False)
        self.root = self.stack.storage / self.url.rpartition("/")[2]
        self._numbers = count()

    def export(self, folder: str, kind: str, into: IO[bytes] | None = None) -> None:
        path = f"{self.url}/archive?path={folder}&format={kind}"
        self.wire.connection.request("GET", path, headers=self.wire.headers)
        response = self.wire.connection.getresponse()
        assert response.status == 200, response.read()
        _drain(response, into)

    def tar_create(self, folder: str, kind: str) -> None:
        # Into a pipe: tar does not read the files if it writes to /dev/null.
        command = ["tar", "-cz" if kind == "tar.gz" else "-c", "-C", str(self.root / folder), "."]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as tar:
            _drain(tar.stdout)

    def saved(self, folder: str, kind: str) -> Path:
        with (archive := self.lab.new_path("archive")).open("wb") as file:
            self.export(folder, kind, file)
        return archive

    def import_(self, archive: Path) -> float:
        def send(target: Path) -> None:
            headers = self.wire.headers | {"Content-Length": str(archive.stat().st_size)}
            with archive.open("rb") as file:
                path = f"{self.url}/archive?path={target.name}"
                self.wire.connection.request("PUT", path, file, headers)
            response = self.wire.connection.getresponse()
            assert b"entries" in (answer := response.read()) and response.status == 200, answer

        return self._into_new_folder(send)

    def cli_import(self, archive: Path) -> float:
        def send(target: Path) -> None:
            where = ("--tenant", TENANT, "--workspace-id", self.root.name, "--path", target.name)
            self.stack.cli("workspaces", "import", *where, str(archive), check=True)

        return self._into_new_folder(send)

    def tar_extract(self, archive: Path, durably: bool) -> float:
        def extract(target: Path) -> None:
            target.mkdir()
            subprocess.run(["tar", "-xf", archive, "--no-same-owner", "-C", target], check=True)
            if durably:
                subprocess.run(["sync", "--file-system", target], check=True)

        return self._into_new_folder(extract)

    def _into_new_folder(self, action: Callable[[Path], None]) -> float:
        # Nothing is deleted between runs: ext4 is slow to hand out inodes that were just freed.
        os.sync()
        return seconds_of(partial(action, self.root / f"in{next(self._numbers)}"))


def _drain(source: Any, into: IO[bytes] | None = None) -> None:
    buffer = memoryview(bytearray(_CHUNK))
    while size := source.readinto(buffer):
        if into:
            into.write(buffer[:size])


def run(lab: Lab, report: Report) -> None:
    bench = _Archives(lab)
    real_tree(bench.root / "large", files := corpus.files())
    real_tree(bench.root / "small", 1_000)
    if corpus.scale == 1:
        _memory(bench, report)
    # Few runs: each leaves a whole tree on the disk, and removing them takes longest of all.
    for kind, runs in (("tar", _RUNS), ("tar.gz", 1)):
        rivals: dict[str, Callable[[], object]] = {
            f"Export {files:,} files, {kind}": partial(bench.export, "large", kind),
            "tar": partial(bench.tar_create, "large", kind),
        }
        ours, tar = race(rivals, runs)
        report.within(ours, tar, 2)
        archive = bench.saved("large", kind)
        rivals = {
            f"Import {files:,} files, {kind}": partial(bench.import_, archive),
            "The same, `paddock workspaces import`": partial(bench.cli_import, archive),
            "tar and sync": partial(bench.tar_extract, archive, True),
            "tar, not yet on disk": partial(bench.tar_extract, archive, False),
        }
        ours, cli, durable, cached = race(rivals, runs, warm_up=0)
        report.within(ours, durable, 2)
        report.within(ours, cached, 2)
        report.within(cli, durable, 2)
    _growth(bench, report)


def _growth(bench: _Archives, report: Report) -> None:
    for copy in range(10):
        shutil.copytree(bench.root / "small", bench.root / f"tenfold/{copy}", symlinks=True)
    large, small = bench.saved("tenfold", "tar"), bench.saved("small", "tar")
    rivals: dict[str, Callable[[], object]] = {
        "Export ten times the tree": partial(bench.export, "tenfold", "tar"),
        "export": partial(bench.export, "small", "tar"),
        "Import ten times the tree": partial(bench.import_, large),
        "import": partial(bench.import_, small),
    }
    timings = race(rivals, _RUNS, warm_up=0)
    report.within(timings[0], timings[1], 12)
    report.within(timings[2], timings[3], 12)


def _memory(bench: _Archives, report: Report) -> None:
    """The real tree, and one file that brings it to 1 GB."""
    huge = shutil.copytree(bench.root / "large", bench.root / "huge")
    with (huge / "filler").open("wb") as file:
        file.truncate(10**9)
    bench.export("small", "tar")

    def out_and_in(kind: str) -> None:
        bench.import_(bench.saved("huge", kind))

    for kind in ("tar", "zip"):
        added = added_megabytes(bench.stack, partial(out_and_in, kind))
        report.figure(f"A worker's growth for a 1 GB {kind}, out and in", added, "MB", 30)
