"""What the operator's commands share: their settings, their output and their errors."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from app.errors import ApiError
from sandboxd.host import ConfigurationError


def default_state_dir(home: Path) -> Path:
    return home / ".local/state/paddock"


def use_local_settings(needed: str = "WORKSPACE_STORAGE_ROOT") -> None:
    """Where `needed` is not set, take what is missing from the env file of `paddock up`."""
    if os.environ.get(needed):
        return
    file = Path(os.environ.get("PADDOCK_STATE_DIR") or default_state_dir(Path.home())) / "env"
    if not file.exists():
        raise click.ClickException(
            f"{needed} is not set, and there is no {file}. Start `paddock up`, or set "
            "PADDOCK_STATE_DIR to the --state-dir that it was given."
        )
    for line in file.read_text().splitlines():
        name, _, value = line.partition("=")
        os.environ.setdefault(name, value)


def show(document: Any) -> None:
    click.echo(json.dumps(document, ensure_ascii=False))


def every_item(fetch: Callable[[int, str | None], dict[str, Any]]) -> Iterator[Any]:
    """The items of all pages, from a function of `limit` and `cursor`."""
    page = fetch(1000, None)
    yield from page["items"]
    while page["next_cursor"]:
        page = fetch(1000, page["next_cursor"])
        yield from page["items"]


class Group(click.Group):
    """Shows the service's own errors as one line."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ApiError, ConfigurationError) as error:
            raise click.ClickException(str(error)) from error
