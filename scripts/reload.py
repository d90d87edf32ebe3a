"""python -m scripts.reload PID: the API unit's reload command."""

import os
import signal
import time

import click

from app import factory, reloading
from sandboxd import logs
from sandboxd.host import ConfigurationError


@click.command()
@click.argument("master", type=int)
def command(master: int) -> None:
    """Give gunicorn's MASTER process our settings, if a worker could start with them."""
    try:
        logs.set_up()
        factory.check_ready_to_serve()
        factory.create_app()
    except ConfigurationError as error:
        raise click.ClickException(f"{error} The API keeps its present settings.") from error
    offer = reloading.offer_settings()
    os.kill(master, signal.SIGHUP)
    while offer.exists():
        time.sleep(0.05)


if __name__ == "__main__":
    command()
