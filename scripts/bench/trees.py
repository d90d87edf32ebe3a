"""Real trees to time things on."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from itertools import count
from pathlib import Path

# Scans skip these, and their rivals do not.
_LEFT_OUT = {".git", ".venv", "node_modules", "__pycache__"}
# A bundled browser driver would be most of the bytes, and no project's own.
_LARGEST_FILE = 2 * 2**20


def real_tree(target: Path, files: int = 10_000) -> Path:
    """Fill `target` with that many files of the installed packages, repeated if they run out."""
    packages = Path(sysconfig.get_path("purelib"))
    sources = ((turn, path) for turn in count() for path in _files(packages))
    for _, (turn, source) in zip(range(files), sources, strict=False):
        copy = target / f"copy{turn}" / source.relative_to(packages)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    return target


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _LEFT_OUT)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                yield path
