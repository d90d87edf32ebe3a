"""paddock doctor"""

import os
import shutil
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import click
import httpx
from sqlalchemy import text

from app import db, sandbox, schema_version
from app.answers.config import model_settings
from app.config import settings
from app.errors import ApiError
from app.tenants import roots
from sandboxd.backends.native.backend import MIN_LANDLOCK_ABI
from sandboxd.config import Config
from sandboxd.host import ConfigurationError, from_environment
from sandboxd.protocol.commands import Abilities, Probe
from scripts.terminal import show, use_local_settings

_COLOURS = {"ok": "green", "off": None, "warn": "yellow", "fail": "red"}
_OWNS_TABLES = text(
    "SELECT count(*) FROM pg_class WHERE relrowsecurity AND pg_has_role(relowner, 'MEMBER')"
)


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "off", "warn", "fail"]
    detail: str  # unless all is well, it ends with the remedy


def _sandboxes() -> Iterator[Finding]:
    config = from_environment(Config)
    containers = bool(config.image) or settings().isolation == "container"
    try:
        found = sandbox.call(Probe(native=True, containers=containers), Abilities, seconds=60)
    except ApiError:
        raise ConfigurationError(
            f"It does not answer uid {os.getuid()} at {config.socket}. Start it (`systemctl start "
            "paddock.target`, or `paddock up`), and run this as the service's account."
        ) from None
    yield Finding("sandboxd", "ok", f"answers at {config.socket}")

    kernel = f"Linux {os.uname().release}, Landlock ABI {found.landlock_abi}"
    if found.landlock_abi < MIN_LANDLOCK_ABI:
        yield Finding("kernel", "fail", f"{kernel}. {found.native_fault}")
    else:
        yield Finding("kernel", "ok", kernel)
        yield _tried("namespaces", found.native_fault, "a native cell starts")

    if found.cgroups == "none":
        remedy = "Start sandboxd in a delegated cgroup, as scripts/deploy does."
        yield Finding("cgroups", "warn", f"None is writable, so only rlimits apply. {remedy}")
    else:
        yield Finding("cgroups", "ok", found.cgroups)

    if containers:
        yield _tried("docker", found.container_fault, "a container starts")
    else:
        yield Finding("docker", "off", "For container workspaces, set WORKSPACE_SANDBOX_IMAGE.")


def _tried(check: str, fault: str | None, success: str) -> Finding:
    return Finding(check, "fail", fault) if fault else Finding(check, "ok", success)


def _storage() -> Iterator[Finding]:
    config = from_environment(Config)
    config.check_storage_root(config.service_uid())
    root = config.storage_root
    if not os.access(root, os.W_OK):
        raise ConfigurationError(f"{root} is not writable. Mount it read-write.")
    free_mb = shutil.disk_usage(root).free // 2**20
    if free_mb < config.min_free_mb:
        raise ConfigurationError(
            f"{root} has {free_mb} MiB free, under PADDOCK_MIN_FREE_MB ({config.min_free_mb}). "
            "Add space, or free some with `paddock workspaces purge`."
        )
    yield Finding("storage", "ok", f"{root} has {free_mb} MiB free")


def _database() -> Iterator[Finding]:
    try:
        schema_version.current()
    except ConfigurationError as error:
        raise ConfigurationError(f"{error}\nStart its server, or correct DATABASE_URL.") from None
    yield Finding("database", "ok", f"{db.engine().name} answers")
    yield from _guarded("database role", _role)
    yield from _guarded("migrations", _migrations)


def _role() -> Iterator[Finding]:
    db.check_role()
    if db.engine().name != "postgresql":
        yield Finding("database role", "off", "SQLite has no roles. Production uses PostgreSQL.")
    elif db.read(None, _OWNS_TABLES)[0][0]:
        detail = "It owns the tables, so it could lift row-level security. See conf/roles.sql."
        yield Finding("database role", "warn", detail)
    else:
        yield Finding("database role", "ok", "row-level security binds it")


def _migrations() -> Iterator[Finding]:
    schema_version.check()
    yield Finding("migrations", "ok", f"at revision {schema_version.newest()}")
    for root in roots.everyones():
        if not os.access(root.path, os.X_OK):
            remedy = "Open it to the service's account, or use `paddock tenants remove-root`."
            yield Finding("allowed root", "warn", f"{root.path} is gone or closed. {remedy}")


def _model() -> Iterator[Finding]:
    model = model_settings()
    url, name, key = model.url, model.name, model.key
    if not model.configured:
        remedy = "For answers and agents, set both PADDOCK_MODEL_URL and PADDOCK_MODEL."
        yield Finding("model", "fail" if url or name else "off", remedy)
        return
    # The one call that every compatible endpoint has, at its smallest.
    body = {"model": name, "messages": [{"role": "user", "content": "Say ok."}]}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        answer = httpx.post(
            f"{url.rstrip('/')}/chat/completions", json=body, headers=headers, timeout=60
        )
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # Only its kind: the text may quote the key.
        fault = f"No answer ({type(error).__name__}). Check PADDOCK_MODEL_URL and the network."
        raise ConfigurationError(fault) from None
    if not answer.is_success:
        refused = answer.status_code in (401, 403)
        suspect = "PADDOCK_MODEL_KEY" if refused else "PADDOCK_MODEL and PADDOCK_MODEL_URL"
        raise ConfigurationError(f"The endpoint answered {answer.status_code}. Check {suspect}.")
    yield Finding("model", "ok", f"{name} answers")


def _guarded(check: str, findings: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from findings()
    except (ApiError, ConfigurationError) as error:
        yield Finding(check, "fail", " ".join(str(error).split()))


_CHECKS = {"sandboxd": _sandboxes, "storage": _storage, "database": _database, "model": _model}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """Try everything that the service needs. Exits with 1 if a check fails."""
    use_local_settings()
    settings()
    found = [finding for check in _CHECKS.items() for finding in _guarded(*check)]
    if as_json:
        show({"items": [finding._asdict() for finding in found]})
    else:
        for check, status, detail in found:
            click.echo(f"{click.style(f'{status:4}', _COLOURS[status])}  {check:13}  {detail}")
    if any(finding.status == "fail" for finding in found):
        raise SystemExit(1)
