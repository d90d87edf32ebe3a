import importlib
import pkgutil
import signal

import click

from scripts.bench import suites
from scripts.bench.timing import Report
from scripts.lab.lab import Lab

_SUITES = [found.name for found in pkgutil.iter_modules(suites.__path__)]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_SUITES))
def main(names: tuple[str, ...]) -> None:
    """Time Paddock beside its peers. docs/performance.md says what to install first."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lab is cleared away
    report = Report()
    for name in names or _SUITES:
        with Lab() as lab:
            importlib.import_module(f"{suites.__name__}.{name}").run(lab, report)


main()
