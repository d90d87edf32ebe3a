"""The local sandboxes, each running `sh -c true`.

They are timed in a small process of their own: both fork their caller, and would pay for the
benchmark's memory. Run as a script, this answers each peer's name with the seconds that it took.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

NAMES = ("sandlock", "bubblewrap")
_COMMAND = ["/bin/sh", "-c", "true"]


@contextmanager
def started(folder: str) -> Iterator[dict[str, Callable[[], object]]]:
    """Rivals for `race`, with `folder` as their writable workspace."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, __file__, folder], stdin=pipe, stdout=pipe, bufsize=0
    ) as child:

        def ask(name: str) -> float:
            assert child.stdin and child.stdout
            child.stdin.write(f"{name}\n".encode())
            return float(child.stdout.read(64))

        yield {name: partial(ask, name) for name in NAMES}


def _serve(folder: str) -> None:
    from sandlock import Sandbox

    system = [path for path in ("/usr", "/bin", "/lib", "/lib64") if os.path.exists(path)]
    binds = [word for path in system for word in ("--ro-bind", path, path)]
    bwrap = ["bwrap", "--unshare-all", *binds, "--bind", folder, "/workspace"]
    bwrap += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", *_COMMAND]
    sandbox = Sandbox(fs_readable=system, fs_writable=[folder])
    peers = {
        "sandlock": lambda: sandbox.run(_COMMAND, timeout=10).success,
        "bubblewrap": lambda: subprocess.run(bwrap, capture_output=True).returncode == 0,
    }
    for line in sys.stdin:
        start = time.perf_counter()
        if not peers[line.strip()]():
            sys.exit(f"{line.strip()} failed")
        os.write(1, b"%f" % (time.perf_counter() - start))


if __name__ == "__main__":
    _serve(sys.argv[1])
