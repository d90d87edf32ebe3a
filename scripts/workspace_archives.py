"""paddock workspaces import and export."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, get_args

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from app.archives import exporting, formats, importing
from app.archives.members import Format
from app.config import settings
from app.files.names import shown
from app.workspaces import registry
from app.workspaces.workspace import Workspace
from scripts.operating import acting_for, tenant_option
from scripts.terminal import show

workspace_option = click.option("--workspace-id", required=True)
_path_option = click.option("--path", default="", help="A folder in the workspace. [default: root]")
_SUFFIXES: dict[str, Format] = {".tar": "tar", ".gz": "tar.gz", ".tgz": "tar.gz", ".zip": "zip"}


@click.command("import")
@tenant_option
@workspace_option
@_path_option
@click.option(
    "--strip-components", type=click.IntRange(0), default=0, help="1 for GitHub's archives."
)
@click.argument("source", type=click.Path(exists=True, allow_dash=True, path_type=Path))
def import_(tenant: str, workspace_id: str, path: str, strip_components: int, source: Path) -> None:
    """Copy an archive or a folder into a new or empty folder. - is standard input."""
    workspace = _workspace(tenant, workspace_id)
    settings().check_storage_root(os.getuid())  # The files must be the service's own.
    size = source.stat().st_size if source.is_file() else None
    # tar starts each name with ./
    strip = strip_components + source.is_dir()
    with _opened(source) as read, _progress("Importing", size) as reached:
        done = 0

        def counted(wanted: int) -> bytes:
            nonlocal done
            data = read(wanted)
            reached(done := done + len(data))
            return data

        result = importing.import_archive(workspace, path, counted, size, strip)
    show(result)


@click.command()
@tenant_option
@workspace_option
@_path_option
@click.option(
    "--format", "kind", type=click.Choice(get_args(Format)), help="[default: by TARGET's name]"
)
@click.option("--exclude", multiple=True, help="A pattern as in .gitignore. May repeat.")
@click.option("--partial", is_flag=True, help="Leave out what DLP withholds or cannot be read.")
@click.argument("target", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def export(
    tenant: str,
    workspace_id: str,
    path: str,
    kind: Format | None,
    exclude: tuple[str, ...],
    partial: bool,
    target: Path,
) -> None:
    """Save a folder as a .tar, .tar.gz or .zip file. - is standard output."""
    piped = str(target) == "-"
    kind = kind or ("tar" if piped else _SUFFIXES.get(target.suffix.lower()))
    if not kind:
        raise click.UsageError("End TARGET with .tar, .tar.gz or .zip, or give --format.")
    ready = exporting.prepare(_workspace(tenant, workspace_id), path, kind, exclude, partial)
    survey = ready.survey
    with _created(target) as file, _progress("Exporting", survey.budget.bytes) as reached:
        for chunk in ready.chunks():
            file.write(chunk)
            reached(ready.done)
    for left_out, reason in survey.left_out.items():
        click.echo(f"Left out {shown(left_out)!r}: it {reason}.", err=True)
    if not piped:
        labels = {} if survey.sensitivity is None else {"sensitivity": survey.sensitivity}
        saved = {"file": shown(str(target)), "bytes": ready.done, "left_out": len(survey.left_out)}
        show({"workspace_id": workspace_id, **saved, **labels})


def _workspace(tenant: str, workspace_id: str) -> Workspace:
    return registry.lookup(acting_for(tenant), workspace_id)


@contextmanager
def _progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    columns = (label, BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(
        *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def _opened(source: Path) -> Iterator[formats.Read]:
    if not source.is_dir():
        with click.open_file(str(source), "rb") as file:
            yield file.read
        return
    command = ["tar", "--create", "--file=-", "."]
    with subprocess.Popen(command, cwd=source, stdout=subprocess.PIPE) as tar:

        def read(size: int) -> bytes:
            assert tar.stdout
            if not (data := tar.stdout.read(size)) and tar.wait():
                raise click.ClickException(f"tar could not read all of {source}. Nothing changed.")
            return data

        yield read


@contextmanager
def _created(target: Path) -> Iterator[IO[bytes]]:
    """An export that fails leaves an older file of that name as it was."""
    try:
        if str(target) == "-":
            yield sys.stdout.buffer
        elif target.exists() and not target.is_file():
            with target.open("wb") as device:
                yield device
        else:
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".paddock-") as folder:
                with (draft := Path(folder, "draft")).open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
    except OSError as error:
        raise click.ClickException(f"Could not write {target}: {error.strerror}.") from error
