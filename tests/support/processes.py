import os
import random
from contextlib import suppress
from pathlib import Path


def unique_sleep():
    """A command line that no other process of the host has."""
    return f"sleep {random.SystemRandom().randrange(10**8, 10**9)}"


def running(command_line):
    """The pids of the host's processes with exactly this command line."""
    wanted, found = command_line.replace(" ", "\0").encode() + b"\0", []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes() == wanted:
                found.append(int(pid))
    return found
