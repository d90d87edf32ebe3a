"""The manual's examples run, and what it names exists."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from app.tenants import roots
from app.tenants import service as tenants
from scripts.lab.model import calls
from scripts.lab.stack import Stack, clean_environment
from tests.agents import fixtures

model, stack = fixtures.model, fixtures.stack
pytestmark = pytest.mark.one_database

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# Their examples need more than a running service: an install, an image, a registry, a project.
NOT_RUN = {"client", "containers", "faults", "network", "operations", "performance", "toolchains"}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def examples(page, language="sh"):
    blocks = [code for kind, code in FENCE.findall(page.read_text()) if kind == language]
    return "".join(code for code in blocks if not code.startswith("scripts/"))


def found_in(pattern, files):
    return {name for file in files for name in re.findall(pattern, file.read_text())}


@pytest.fixture
def shell(lab, stack):
    """Runs a script as a reader would: after the README's lines, in an empty workspace."""
    home = lab.new_path("home")
    env_file = home / ".local/state/paddock/env"
    env_file.parent.mkdir(parents=True)
    roots.allow(str(tenants.find("default").id), str(home))
    made = httpx.post(
        f"{stack.url}/v1/workspaces",
        headers={"Authorization": f"Bearer {stack.env['PADDOCK_API_KEY']}"},
        json={"label": "manual", "allow_execute": True},
    ).json()
    settings = stack.env | {"PADDOCK_WORKSPACE_ID": made["workspace_id"]}
    env_file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    # Each status goes to stderr, since a pipe or a substitution can swallow an error's body.
    (home / ".curlrc").write_text('-sS\nwrite-out = "%{stderr}HTTP %{http_code}\\n"\n')
    start = [
        f'python() {{ "{sys.executable}" "$@"; }}',
        'paddock() { python -m scripts.cli "$@"; }',
        *(line for line in examples(README).splitlines() if not line.startswith("curl")),
    ]
    env = clean_environment() | {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(ROOT)}

    def run(script):
        command = ["bash", "-euo", "pipefail", "-c", "\n".join([*start, script])]
        done = subprocess.run(
            command, cwd=home, env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.stem not in NOT_RUN and examples(p)], ids=lambda p: p.name
)
def test_a_pages_shell_examples_get_no_error(page, shell, model):
    script = examples(page)
    replies = {"query": ["8417"], "input": [calls("shell_exec", command="uname"), "Linux"]}
    for field, turns in replies.items():
        script = script.replace(f'"{field}": "', f'"{field}": "{model.script(*turns).prompt} ')
    done = shell(script)
    assert set(re.findall(r"HTTP (\d)", done.stderr)) == {"2"}, done.stdout + done.stderr
    # A stream, a run and a command can each fail within a 200.
    assert not re.search(r'"error":\{|"exit_code":[1-9]|"status":"timeout"', done.stdout)


def test_the_socket_protocols_example(shell):
    code = examples(ROOT / "docs/protocol.md", "python")
    assert shell(f"python - <<'END'\n{code}END").stdout == "b'hi\\n'\n"


def test_a_state_folder_is_backed_up_and_restored(lab, request):
    home = lab.new_path("home")
    (parent := home / ".local/state").mkdir(parents=True)
    before, after = Stack(parent / "paddock", {}), Stack(home / "paddock-restored", {})
    section = (ROOT / "docs/operations.md").read_text().split("# Under `paddock up`\n")[1]
    script = "".join(code for _, code in FENCE.findall(section.split("\n## ")[0]))

    for each in (before, after):
        request.addfinalizer(each.stop)
    before.start()
    before.cli("exec", "-n", "mkdir run; echo kept >run/a; truncate -s 1G holes", check=True)
    before.stop()
    subprocess.run(["bash", "-ec", script], cwd=home, env={"HOME": str(home)}, check=True)
    assert (home / "paddock.tar").stat().st_size < 2**25
    after.start()
    assert after.env["PADDOCK_API_KEY"] == before.env["PADDOCK_API_KEY"]
    assert after.cli("exec", "-n", "cat run/a").stdout == "kept\n"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_anchors_resolve():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = found_in(r"\]\(docs/([\w-]+\.md)", [README])
    assert {page.name for page in ROOT.glob("docs/*.md")} - listed == set()


def test_every_test_that_is_named_exists():
    files = list(ROOT.glob("tests/**/*.py"))
    existing = found_in(r"def (test_\w+)", files) | {file.name for file in files}
    named = found_in(r"[`/](test_\w+(?:\.py)?)`", PAGES)
    assert "test_no_key" in named
    assert named - existing == set()


def test_every_source_file_that_is_named_exists():
    named = found_in(r"`((?:app|conf|migrations|sandboxd|scripts|systemd|tests)/[\w./]+)`", PAGES)
    assert "sandboxd/pool.py" in named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_every_setting_is_documented():
    setting = r"(?:PADDOCK|WORKSPACE|DATABASE)_[A-Z_]*[A-Z]"
    source = [
        file for top in ("app", "sandboxd", "scripts") for file in ROOT.glob(f"{top}/**/*.py")
    ]
    read = found_in(rf'(?:name=|environ\[|environ\.get\()"({setting})"', source)
    assert {"DATABASE_URL", "PADDOCK_TENANT_ID"} <= read
    assert read - found_in(setting, PAGES) == set()
