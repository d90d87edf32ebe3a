import importlib
import pkgutil
import signal
from pathlib import Path

import click

from scripts.bench import suites
from scripts.bench.timing import Report
from scripts.bench.trees import corpus
from scripts.lab.lab import Lab

_SUITES = [found.name for found in pkgutil.iter_modules(suites.__path__)]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_SUITES))
@click.option(
    "--tree",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=corpus.source,
    help="Where the test trees' files come from. [default: the installed packages]",
)
@click.option("--scale", type=click.IntRange(1), default=1, help="That many times as many files.")
def main(names: tuple[str, ...], tree: Path, scale: int) -> None:
    """Time Paddock beside its peers. docs/performance.md says what to install first."""
    corpus.source, corpus.scale = tree, scale
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lab is cleared away
    report = Report()
    for name in names or _SUITES:
        with Lab() as lab:
            importlib.import_module(f"{suites.__name__}.{name}").run(lab, report)


main()
