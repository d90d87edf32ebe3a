"""What a scenario saw."""

import re
import threading
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Findings:
    figures: dict[str, object] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1

    def fault(self, what: str) -> None:
        with self._lock:  # Without ids, so that faults of one kind share a line.
            self.faults[re.sub(r"[0-9a-f-]{32,}", "…", what)[:600]] += 1

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.fault(otherwise)

    def __str__(self) -> str:
        lines = [f"  {name}: {value}" for name, value in self.figures.items()]
        lines += [f"  {name}: {count}" for name, count in sorted(self.counts.items())]
        lines += [f"  FAULT, {count} times: {what}" for what, count in self.faults.most_common(20)]
        return "\n".join(lines)
