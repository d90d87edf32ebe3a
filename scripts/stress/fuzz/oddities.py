"""Odd paths and damaged bytes."""

from pathlib import Path
from random import Random

MOST_NAMES = 5

# What the yard plants, then what is special to someone, then what is hard to spell.
_NAMES = (
    *("file", "folder", "folder", "new", "new", "out", "up", "loop", "linked", "fifo", "canary"),
    *("outside", "", ".", "..", "..", "...", ".git", ".GIT", "__MACOSX", "C:", "~", "-rf", "*"),
    *("[", "{a,", ":(top)", "\\", "..\\..", "%2e%2e", "%", "?#", " ", "\0", "\n", '"', "数据"),
    *("\u202e", "\ufffde9", "\ufffd", "\udce9", "n" * 255, "n" * 256, "é" * 128),
    *("/".join(["d" * 200] * 20), "/".join("d" * 300)),
)
# No slash and no dot, so that damage never aims a path somewhere new.
_BYTES = b"\0\0\xff\xff\x7f\x80 -0179" + bytes(range(256)).translate(None, b"./")


def odd_path(random: Random, outside: Path) -> str:
    """An absolute one starts at `outside`."""
    names = random.choices(_NAMES, k=random.choice((1, 1, 2, 2, 3, MOST_NAMES)))
    start = f"{outside}/" if random.random() < 0.05 else ""
    return start + "/".join(names).lstrip("/")


def damaged(random: Random, data: bytes) -> bytes:
    """As long as it was."""
    result = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data))
        run = min(random.choice((1, 1, 1, 2, 4, 8)), len(data) - at)
        result[at : at + run] = bytes([random.choice(_BYTES)]) * run
    return bytes(result)


def cut(random: Random, data: bytes) -> bytes:
    return data[: random.randrange(len(data))]
