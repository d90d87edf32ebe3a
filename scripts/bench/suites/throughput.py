"""Sixteen clients on sixteen workspaces, beside the local sandboxes at the same concurrency."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from scripts.bench import local_peers
from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_CLIENTS = 16
_EACH = 40


def run(lab: Lab, report: Report) -> None:
    wires = [Wire.to(lab.stack()) for _ in range(_CLIENTS)]
    peers = [lab.enter_context(local_peers.started(str(lab.folder))) for _ in range(_CLIENTS)]
    clients: dict[str, Sequence[Callable[[], object]]] = {
        f"`shell_exec`, per command with {_CLIENTS} clients": [
            partial(wire.shell, wire.new_workspace(), "true") for wire in wires
        ],
        **{name: [peer[name] for peer in peers] for name in local_peers.NAMES},
    }
    ours, *others = race({name: partial(_together, each) for name, each in clients.items()}, 5)
    report.faster(ours, min(others, key=lambda timing: timing.median), 1.5)


def _together(clients: Sequence[Callable[[], object]]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda client: [client() for _ in range(_EACH)], clients))
    return (time.perf_counter() - start) / (len(clients) * _EACH)
