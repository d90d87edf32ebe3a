"""A command in a container, beside Docker's own ways with the same flags."""

import os
import time
from collections.abc import Callable
from functools import partial

from sandboxd.backends.docker.recipe import FIXED
from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab

_WRITES = "echo x > /tmp/f"


def run(lab: Lab, report: Report) -> None:
    engine, folder = lab.engine, lab.new_path("workspace")
    folder.mkdir()
    wire = Wire.to(lab.stack("sqlite", **engine.with_image(engine.busybox)))
    workspace = wire.new_workspace()
    flags = [
        *FIXED,
        f"--user={os.getuid()}",
        "--tmpfs=/tmp:size=64m",
        f"--volume={folder}:/workspace",
    ]
    waiting = engine.docker("run", "--detach", *flags, engine.busybox, "-c", "sleep 3600")
    lab.callback(engine.docker, "rm", "--force", waiting)
    docker: dict[str, Callable[[], object]] = {
        "`docker exec`": partial(engine.docker, "exec", waiting, "sh", "-c", "true"),
        "`docker run --rm`": partial(
            engine.docker, "run", "--rm", *flags, engine.busybox, "-c", "true"
        ),
    }

    def each_of_200(command: str) -> float:
        start = time.perf_counter()
        for _ in range(200):
            wire.shell(workspace, command)
        return (time.perf_counter() - start) / 200

    ours: dict[str, Callable[[], object]] = {
        "A command in a warm container": partial(each_of_200, "true"),
        "The same, each writing to `/tmp`": partial(each_of_200, _WRITES),
        "A new workspace and its first container": lambda: wire.shell(wire.new_workspace(), "true"),
    }
    plain, writing, cold, by_exec, by_run = race(ours | docker, 10)
    for timing in (plain, writing):
        report.faster(timing, by_exec, 10)
        report.faster(timing, by_run, 40)
    report.within(cold, by_run, 1.3)
