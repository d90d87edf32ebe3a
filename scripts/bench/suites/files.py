"""Reading, writing and searching, over HTTP and MCP, beside file servers, grep and find."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from scripts.bench import file_peers
from scripts.bench.memory import added_megabytes
from scripts.bench.timing import Report, Timing, race, seconds_of
from scripts.bench.trees import corpus, real_tree
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab
from scripts.lab.stack import Stack

Rivals = dict[str, Callable[[], object]]
Peers = list[file_peers.FileServer]

_SOUGHT = "for historical reasons"
_NAME = "README.*"
_GIGABYTE = 10**9


class _Workspace:
    def __init__(self, stack: Stack, **fields: Any) -> None:
        self.wire = Wire.to(stack)
        self.url = self.wire.new_workspace(**fields)
        self.root = stack.storage / self.url.rpartition("/")[2]

    def http(self, tool: str, **arguments: Any) -> Any:
        return self.wire.call("POST", f"{self.url}/tools/{tool}", **arguments)

    def mcp(self, tool: str, **arguments: Any) -> Any:
        return self.wire.mcp(self.url, tool, **arguments)


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack(PADDOCK_SCAN_SECONDS="120")  # On a busy host the large tree takes long.
    peers = [file_peers.swe_rex(lab), file_peers.jupyter(lab)]
    for label, size, runs in (("4 KiB", 4096, 1000), ("1 MB", 10**6, 50)):
        content = (Path(os.__file__).read_text() * 100)[:size]
        _write(report, _Workspace(stack), peers, f"{label} write", content, runs)
        _read(report, _Workspace(stack), peers, f"{label} read", content, runs)
    _scan(report, stack)
    _artifact(report, stack)


def _write(
    report: Report, ws: _Workspace, peers: Peers, label: str, content: str, runs: int
) -> None:
    ours: Rivals = {
        f"{label}, HTTP": partial(ws.wire.call, "PUT", f"{ws.url}/files/a", content=content),
        f"{label}, MCP": partial(ws.mcp, "file_write", path="a", content=content),
    }
    theirs: Rivals = {peer.name: partial(peer.write, content) for peer in peers}
    flush: Rivals = {"fsyncs": partial(_seconds_of_fsyncs, ws.root, content.encode())}
    http, mcp, *others, fsyncs = race(ours | theirs | flush, runs, warm_up=10)
    best = min(others, key=lambda timing: timing.median)
    durable = Timing(f"{best.name} plus two fsyncs", [t + fsyncs.median for t in best.milliseconds])
    for timing in (http, mcp):
        report.within(timing, durable, 1.2)


def _seconds_of_fsyncs(folder: Path, data: bytes) -> float:
    """What a replacement waits for the disk: the new file's flush, then its folder's."""
    with (folder / "new").open("wb", buffering=0) as file:
        file.write(data)
        seconds = seconds_of(partial(os.fsync, file.fileno()))
    (folder / "new").rename(folder / "flushed")
    fd = os.open(folder, os.O_DIRECTORY)
    try:
        return seconds + seconds_of(partial(os.fsync, fd))
    finally:
        os.close(fd)


def _read(
    report: Report, ws: _Workspace, peers: Peers, label: str, content: str, runs: int
) -> None:
    (ws.root / "a").write_text(content)
    rivals: Rivals = {
        f"{label}, HTTP": lambda: ws.wire.call("GET", f"{ws.url}/files/a")["content"],
        f"{label}, MCP": lambda: ws.mcp("file_read", path="a", max_lines=10**6)["content"],
        **{peer.name: peer.read for peer in peers},
    }
    assert all(read() == content for read in rivals.values())
    http, mcp, *others = race(rivals, runs, warm_up=10)
    for timing in (http, mcp):
        report.within(timing, min(others, key=lambda other: other.median), 1)


def _scan(report: Report, stack: Stack) -> None:
    small, large = _Workspace(stack), _Workspace(stack)
    real_tree(small.root, files := corpus.files())
    # The same files ten times, so that the bytes grow as the names do.
    copies = range(10 if corpus.scale == 1 else 0)
    for copy in copies:
        shutil.copytree(small.root, large.root / str(copy))
    os.sync()
    for ws in (small, large):
        ws.wire.connection.close()  # The server may have dropped it by now.
    root = str(small.root)
    scans: list[tuple[str, dict[str, Any], list[str], float]] = [
        ("grep_search", {"text": _SOUGHT}, ["grep", "-rF", _SOUGHT, root], 1),
        ("find_files", {"pattern": _NAME}, ["find", root, "-name", _NAME], 1.5),
    ]
    for tool, arguments, command, target in scans:
        arguments["limit"] = 10_000
        theirs = partial(subprocess.run, command, capture_output=True, env={"LC_ALL": "C"})
        found, tenfold = small.http(tool, **arguments), large.http(tool, **arguments)
        assert len(found["items"]) == len(theirs().stdout.splitlines())
        assert not found["truncated"] and not tenfold["truncated"]
        rivals: Rivals = {
            f"`{tool}`, {files:,} files, HTTP": partial(small.http, tool, **arguments),
            f"`{tool}`, {files:,} files, MCP": partial(small.mcp, tool, **arguments),
            " ".join(command[:2]).removesuffix(f" {root}"): theirs,
        }
        http, mcp, peer = race(rivals, runs=10)
        report.within(http, peer, target)
        report.within(mcp, peer, target)
        if not copies:
            continue
        sizes: Rivals = {
            f"`{tool}`, ten times the tree": partial(large.http, tool, **arguments),
            "the tree": partial(small.http, tool, **arguments),
        }
        ten_times, once = race(sizes, runs=3, warm_up=0)
        report.within(ten_times, once, 12)


def _artifact(report: Report, stack: Stack) -> None:
    ws = _Workspace(stack, max_read_bytes=_GIGABYTE, auto_snapshot=False)
    url, block = f"{ws.url}/artifacts/big", os.urandom(10**6)

    def in_and_out() -> None:
        ws.wire.raw("PUT", url, (block for _ in range(_GIGABYTE // len(block))))
        ws.wire.connection.request("GET", url, headers=ws.wire.headers)
        response = ws.wire.connection.getresponse()
        assert sum(map(len, iter(partial(response.read, 2**20), b""))) == _GIGABYTE

    grown = added_megabytes(stack, in_and_out)
    report.figure("A worker's growth for a 1 GB artefact, in and out", grown, "MB", 30)
