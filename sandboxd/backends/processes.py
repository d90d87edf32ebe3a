"""A cell's processes, seen from outside through its own /proc."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress


def pids(proc: int) -> list[str]:
    listing = os.open(".", os.O_DIRECTORY, dir_fd=proc)
    try:
        return [name for name in os.listdir(listing) if name.isdecimal()]
    finally:
        os.close(listing)


def read(directory: int, name: str) -> bytes:
    """Empty if the process is gone."""
    with suppress(OSError), open(os.open(name, os.O_RDONLY, dir_fd=directory), "rb", 0) as file:
        return file.read(4096)
    return b""


def written_bytes(proc: int) -> int:
    """What they, and the children that they have reaped, sent to a disk."""
    counts = (re.search(rb"\nwrite_bytes: (\d+)", read(proc, f"{pid}/io")) for pid in pids(proc))
    return sum(int(count[1]) for count in counts if count)


class Family:
    """All that one command of a session started, wherever `setsid` or a double fork took it.

    They inherit a value of RLIMIT_RSS, which Linux does not enforce, that is theirs alone.
    """

    def __init__(self, proc: int, number: int) -> None:
        self._proc = proc
        kibibytes = 2**40 + number
        self.marking = f"ulimit -m {kibibytes}"
        self._mark = b" %d " % (kibibytes * 1024)

    def signal(self, number: int, shell: int | None) -> bool:
        """`shell` is included even before it has marked itself. Returns whether any was alive."""
        alive = False
        for process in self._members(str(shell)):
            with suppress(ProcessLookupError):
                # By descriptor, so that a reused pid is never hit.
                signal.pidfd_send_signal(process, number)
                alive = alive or b"\nState:\tZ" not in read(process, "status")
        return alive

    def _members(self, shell: str) -> Iterator[int]:
        for pid in pids(self._proc):
            with suppress(OSError):
                process = os.open(pid, os.O_DIRECTORY, dir_fd=self._proc)
                try:
                    if pid == shell or self._mark in read(process, "limits"):
                        yield process
                finally:
                    os.close(process)
