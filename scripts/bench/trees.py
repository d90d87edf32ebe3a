"""Real trees to time things on."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

# Scans skip these, and their rivals do not.
_LEFT_OUT = {".git", ".venv", "node_modules", "__pycache__"}
# A bundled browser driver would be most of the bytes, and no project's own.
_LARGEST_FILE = 2 * 2**20


@dataclass
class Corpus:
    """What the command line chose."""

    source: Path = Path(sysconfig.get_path("purelib"))
    scale: int = 1

    def files(self, usually: int = 10_000) -> int:
        return usually * self.scale


corpus = Corpus()


def real_tree(target: Path, files: int) -> Path:
    """Fill `target` with that many files of the corpus, repeated if they run out."""
    if not next(_files(corpus.source), None):
        raise ValueError(f"{corpus.source} holds no file to copy.")
    sources = ((turn, path) for turn in count() for path in _files(corpus.source))
    for _, (turn, source) in zip(range(files), sources, strict=False):
        copy = target / f"copy{turn}" / source.relative_to(corpus.source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    return target


def some_files(tree: Path, number: int) -> list[Path]:
    """To edit: spread evenly through the tree."""
    files = list(_files(tree))
    return files[len(files) // (2 * number) :: len(files) // number][:number]


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _LEFT_OUT)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                yield path
