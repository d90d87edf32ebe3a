"""Real projects in a workspace and unconfined, and a large download through the proxy.

pip and npm fill a folder from their usual registries once; all that is timed uses loopback.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from app.client import Client
from sandboxd.backends.native.policy import ENVIRONMENT
from scripts.bench import shadows
from scripts.bench.timing import Report, Timing, race
from scripts.lab import projects
from scripts.lab.lab import Lab
from scripts.lab.mirror import Mirror
from scripts.lab.projects import Project

_ROUNDS = 5
_FIRST = "import and commit"
_DOWNLOAD_BYTES = 200_000_000
_KEPT = Path.home() / ".cache/paddock-bench/projects"
_PYTHON_PACKAGES = ("markupsafe==3.0.2", "pytest==8.3.5", "trio==0.29.0", "flit_core==3.12.0")
_PROJECTS = (
    Project(
        "Jinja",
        _KEPT / "jinja2-3.1.6.tar.gz",
        "python3 -m venv .venv && .venv/bin/pip install -e . pytest trio",
        ".venv/bin/pytest -q",
        ("src/jinja2/__init__.py", '__version__ = "3.1.6"', '__version__ = "3.1.7"'),
    ),
    Project(
        "minimist",
        _KEPT / "minimist-1.2.8.tgz",
        "npm install --ignore-scripts",
        "npm run tests-only",
        ("index.js", "function isNumber(x) {", "function isNumber(x) { // or hexadecimal"),
    ),
)


def run(lab: Lab, report: Report) -> None:
    if not _KEPT.exists():
        _fill()
    stack = lab.stack(PADDOCK_ALLOWED_HOSTS="127.0.0.1")
    client = lab.enter_context(Client(stack.url, stack.env["PADDOCK_API_KEY"]))
    _download(lab, client, report)
    mirror = lab.enter_context(Mirror(_KEPT))
    for project in _PROJECTS:
        _journey(lab, client, mirror, project, report)


def _journey(lab: Lab, client: Client, mirror: Mirror, project: Project, report: Report) -> None:
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    as_safely: list[float] = []
    for _ in range(_ROUNDS):
        _timed(_unconfined_steps(lab, mirror, project, safely=True)[_FIRST], as_safely)
        unconfined = _unconfined_steps(lab, mirror, project)
        for name, step in projects.steps(client, mirror, project).items():
            if name in unconfined:
                _timed(unconfined[name], theirs[name])
            outcome = _timed(step, ours[name])
        assert isinstance(outcome, bytes)
        project.check_patch(outcome, lab.new_path("patched"))
    for times in (ours, theirs):
        times["all steps"] = list(map(sum, zip(*times.values(), strict=True)))
    for name, milliseconds in ours.items():
        timing = Timing(f"{project.name}: {name}", milliseconds)
        if name in theirs:
            report.within(timing, Timing("unconfined", theirs[name]), 1.1)
        else:  # Nothing unconfined compares with it.
            report.figure(timing.name, timing.median, "ms", 20)
        if name == _FIRST:
            report.within(timing, Timing("the same, with a snapshot and a flush", as_safely), 1.1)


def _timed(step: Callable[[], object], milliseconds: list[float]) -> object:
    os.sync()  # Neither side is to wait for what the other wrote.
    start = time.perf_counter()
    outcome = step()
    milliseconds.append((time.perf_counter() - start) * 1000)
    return outcome


def _unconfined_steps(
    lab: Lab, mirror: Mirror, project: Project, safely: bool = False
) -> dict[str, Callable[[], object]]:
    """The same programs, with a home and caches as new as a workspace's.

    `safely` adds what Paddock does unasked: the files are on disk, and a command can be undone.
    """
    folder, home, shadow = lab.new_path("unconfined"), lab.new_path("home"), shadows.new(lab)
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@paddock.invalid\n")
    env = ENVIRONMENT | {"HOME": str(home), "LANG": "C.UTF-8"} | mirror.environment
    shell = partial(
        subprocess.run, shell=True, cwd=folder, env=env, check=True, capture_output=True
    )
    path, old, new = project.edit

    def bring_in() -> None:
        project.unpack(folder)
        if safely:
            shadows.git(shadow, folder, *shadows.COMMIT)
            os.sync()
        shell(projects.COMMIT)

    return {
        _FIRST: bring_in,
        "install": lambda: shell(project.install),
        "test": lambda: shell(project.test),
        "edit": lambda: shell(f"sed -i 's|{old}|{new}|' {path}"),
        "test again": lambda: shell(project.test),
        "export a patch": lambda: shell("git add -N . && git diff --binary HEAD"),
    }


def _download(lab: Lab, client: Client, report: Report) -> None:
    (folder := lab.new_path("large")).mkdir()
    (folder / "large").write_bytes(os.urandom(_DOWNLOAD_BYTES))
    mirror = lab.enter_context(Mirror(folder))
    workspace = client.create_workspace(
        "download", allow_execute=True, allowed_hosts=[mirror.host], auto_snapshot=False
    )

    def direct(fetch: str) -> None:
        subprocess.run(fetch, shell=True, cwd=folder, env=ENVIRONMENT, check=True)

    def proxied(fetch: str) -> None:
        workspace.run(fetch).check()

    for way, option in (("plain HTTP", ""), ("a tunnel", "--proxytunnel")):
        # Not to a file: the disk would hide the proxy.
        fetch = f"curl -fsS {option} -o /dev/null {mirror.url}/files/large"
        rivals: dict[str, Callable[[], object]] = {
            f"200 MB through the proxy, by {way}": partial(proxied, fetch),
            "direct": partial(direct, fetch),
        }
        ours, peer = race(rivals, runs=10)
        report.within(ours, peer, 2)


def _fill() -> None:
    _KEPT.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_KEPT.parent) as scratch:
        packages, source = Path(scratch, "packages"), Path(scratch, "source")
        packages.mkdir()
        fetch = partial(subprocess.run, cwd=packages, check=True, stdout=subprocess.DEVNULL)
        pip = [sys.executable, "-m", "pip", "download"]
        fetch([*pip, "--only-binary=:all:", *_PYTHON_PACKAGES])
        fetch([*pip, "--no-deps", "--no-binary=jinja2", "jinja2==3.1.6"])
        fetch(["npm", "pack", "--silent", "minimist@1.2.8"])
        replace(_PROJECTS[1], archive=packages / _PROJECTS[1].archive.name).unpack(source)
        fetch(["npm", "install", "--silent", "--ignore-scripts", "--no-audit"], cwd=source)
        locked = json.loads((source / "package-lock.json").read_text())["packages"]
        needed = {
            f"{entry.get('name') or place.rpartition('node_modules/')[2]}@{entry['version']}"
            for place, entry in locked.items()
        }
        fetch(["npm", "pack", "--silent", "--prefer-offline", *needed])
        packages.rename(_KEPT)
