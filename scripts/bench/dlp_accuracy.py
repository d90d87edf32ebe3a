"""python -m scripts.bench.dlp_accuracy [TREE ...]: what DLP finds, and what it would withhold."""

import os
from collections import Counter
from pathlib import Path

import click

from app.dlp import scanner
from app.dlp.rules import CONTACT
from app.files.walk import SKIPPED
from scripts.bench.dlp_samples import Samples

_SEEDS = range(100, 120)


def classes(text: str) -> set[str]:
    return {rule.kind for rule, _ in scanner.find(scanner.reader(text.encode()), lambda _: True)}


def _samples() -> None:
    tried: Counter[str] = Counter()
    missed: Counter[tuple[str, str]] = Counter()
    for kind, name, text in (sample for seed in _SEEDS for sample in Samples(seed).sensitive()):
        tried[kind] += 1
        if kind not in classes(text):
            missed[kind, name] += 1
    for kind, count in tried.items():
        names = {name: times for (of, name), times in missed.items() if of == kind}
        click.echo(f"{kind}: found {count - sum(names.values())} of {count}; missed {names}")
    harmless = [text for seed in _SEEDS for text in Samples(seed).harmless()]
    alarms = Counter(text[:60] for text in harmless if classes(text) - {CONTACT})
    click.echo(f"harmless: {alarms.total()} of {len(harmless)} withheld {dict(alarms)}")


def _tree(tree: Path) -> None:
    files = size = withheld = 0
    for parent, folders, names in os.walk(tree):
        folders[:] = sorted(set(folders) - (SKIPPED - {"node_modules"}))
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_symlink() or not path.is_file() or b"\0" in (data := path.read_bytes()):
                continue
            files, size = files + 1, size + len(data)
            for rule, at in scanner.find(scanner.reader(data), lambda rule: rule.kind != CONTACT):
                withheld += 1
                around = data[max(at - 25, 0) : at + 40]
                click.echo(f"  {rule.name} {path.relative_to(tree)} {around!r}")
                break
    click.echo(f"{tree}: {withheld} of {files} text files withheld ({size / 1e6:.0f} MB)")


@click.command()
@click.argument("trees", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(trees: tuple[Path, ...]) -> None:
    """Shows the values that it finds: give it public source only."""
    _samples()
    for tree in trees:
        _tree(tree)


if __name__ == "__main__":
    main()
