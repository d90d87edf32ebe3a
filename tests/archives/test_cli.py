import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from scripts.lab.stack import PADDOCK, clean_environment
from tests.archives.packing import project, tree

pytestmark = pytest.mark.one_database


def test_a_folder_goes_in_and_an_archive_comes_out(api, ws, tmp_path):
    source, saved = project(tmp_path / "demo"), tmp_path / "saved.zip"
    where = ("--tenant", api.tenant_id, "--workspace-id", ws.id)
    done = api.stack.cli("workspaces", "import", *where, str(source))
    assert (json.loads(done.stdout)["entries"], done.stderr) == (len(tree(source)), "")
    assert tree(ws.root) == tree(source)
    assert api.stack.cli("workspaces", "export", *where, str(saved)).returncode == 0
    refusal = api.stack.cli("workspaces", "import", *where, str(saved))
    assert refusal.returncode == 1 and "new or empty" in refusal.stderr

    master, terminal = pty.openpty()
    command = [*PADDOCK, "workspaces", "import", *where, "--path", "again", str(saved)]
    env, shown = clean_environment() | api.stack.env | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, env=env, stderr=terminal, stdout=subprocess.DEVNULL):
        os.close(terminal)
        with suppress(OSError), open(master, "rb", 0) as screen:
            while more := screen.read(4096):
                shown += more
    assert b"Importing" in shown
    assert tree(ws.root / "again") == tree(source)
