"""The examples of docs/client.md run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.lab.model import ScriptedModel, calls
from scripts.lab.stack import clean_environment

pytestmark = pytest.mark.one_database

DOCS = Path(__file__).parents[2] / "docs"


def python(settings, *arguments):
    env = clean_environment() | settings
    return subprocess.check_output([sys.executable, *arguments], env=env, text=True, timeout=120)


def test_the_first_example(settings):
    code, printed = re.findall(r"```\w+\n(.*?)```", (DOCS / "client.md").read_text(), re.S)[1:3]
    assert python(settings, "-c", code) == printed


def test_an_agent_framework_works_in_the_workspace(settings, ws):
    with ScriptedModel() as model:
        script = model.script(
            calls("file_write", path="sum.py", content="print(40 + 2)"),
            calls("shell_exec", command="python3 sum.py"),
            lambda request: f"It said {request['messages'][-1]['content']}",
        )
        assert "42" in python(settings | model.settings, DOCS / "mcp_agent.py", script.prompt)
    assert (ws.root / "sum.py").read_text() == "print(40 + 2)"
