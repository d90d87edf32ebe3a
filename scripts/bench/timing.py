"""Timing rivals side by side, and reporting them as ratios."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

_TURNS = 10


@dataclass(frozen=True)
class Timing:
    name: str
    milliseconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def p99(self) -> float:
        return sorted(self.milliseconds)[len(self.milliseconds) * 99 // 100]


def race(rivals: dict[str, Callable[[], object]], runs: int, warm_up: int = 1) -> list[Timing]:
    """Rivals take turns, so that a slow spell of the machine falls on them all.

    A rival that returns a float has timed itself, in seconds: it may leave out its set-up.
    """
    timings = [Timing(name, []) for name in rivals]
    for action in rivals.values():
        for _ in range(warm_up):
            action()
    turns = min(_TURNS, runs)
    for _ in range(turns):
        for timing, action in zip(timings, rivals.values(), strict=True):
            for _ in range(runs // turns):
                start = time.perf_counter()
                own = action()
                elapsed = own if isinstance(own, float) else time.perf_counter() - start
                timing.milliseconds.append(elapsed * 1000)
    return timings


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


class Report:
    """Prints the rows of a Markdown table as they come."""

    def __init__(self) -> None:
        print("| Operation | Paddock, ms (p99) | Peer, ms (p99) | Ratio | Target |")
        print("|---|---|---|---|---|")

    def faster(self, ours: Timing, peer: Timing, at_least: float) -> None:
        ratio = peer.median / ours.median
        self._compare(ours, peer, f"{ratio:.2f}x faster", f"≥ {at_least:g}", ratio >= at_least)

    def within(self, ours: Timing, peer: Timing, at_most: float) -> None:
        ratio = ours.median / peer.median
        self._compare(ours, peer, f"{ratio:.2f}x the time", f"≤ {at_most:g}", ratio <= at_most)

    def figure(self, name: str, value: float, unit: str, at_most: float) -> None:
        self._row(name, f"{value:.2f} {unit}", "", "", f"≤ {at_most:g} {unit}", value <= at_most)

    def _compare(self, ours: Timing, peer: Timing, ratio: str, target: str, met: bool) -> None:
        self._row(ours.name, _shown(ours), f"{peer.name}: {_shown(peer)}", ratio, target, met)

    def _row(self, name: str, ours: str, peer: str, ratio: str, target: str, met: bool) -> None:
        verdict = "met" if met else "**missed**"
        print(f"| {name} | {ours} | {peer} | {ratio} | {target}, {verdict} |", flush=True)


def _shown(timing: Timing) -> str:
    digits = 2 if timing.median < 100 else 0
    tail = f" ({timing.p99:.{digits}f})" if len(timing.milliseconds) >= 100 else ""
    return f"{timing.median:.{digits}f}{tail}"
