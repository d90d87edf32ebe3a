"""Tiny Python and Node projects go the whole way, with the real pip and npm."""

import io
import json
import tarfile
import zipfile

import pytest

from app.client import Client
from scripts.lab.mirror import Mirror
from scripts.lab.projects import Project, steps

pytestmark = pytest.mark.one_database

WHEEL = {
    "double.py": "def double(n): return 2 * n\n",
    "double-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: double\nVersion: 1.0\n",
    "double-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "double-1.0.dist-info/RECORD": "",
}
NPM_PACKAGE = {
    "package.json": json.dumps({"name": "@lab/double", "version": "1.0.0"}),
    "index.js": "module.exports = n => 2 * n\n",
}
NODE_MANIFEST = {"dependencies": {"@lab/double": "^1"}, "scripts": {"test": "node main.js"}}
PROJECTS = {
    "python": (
        {"requirements.txt": "double\n", "main.py": "import double\nprint(double.double(10))\n"},
        "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        ".venv/bin/python main.py",
        "main.py",
    ),
    "node": (
        {
            "package.json": json.dumps(NODE_MANIFEST),
            "main.js": "console.log(require('@lab/double')(10))\n",
        },
        "npm install",
        "npm test --silent",
        "main.js",
    ),
}


def tarball(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


@pytest.fixture
def mirror(tmp_path):
    (folder := tmp_path / "mirror").mkdir()
    tarball(folder / "lab-double-1.0.0.tgz", NPM_PACKAGE)
    with zipfile.ZipFile(folder / "double-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    with Mirror(folder) as server:
        yield server


@pytest.mark.parametrize("language", PROJECTS)
def test_from_an_archive_to_a_patch(api, mirror, tmp_path, language):
    files, install, test, main = PROJECTS[language]
    archive = tarball(tmp_path / "project.tgz", files)
    project = Project(language, archive, install, test, (main, "(10)", "(21)"))
    with Client(api.stack.url, api.key) as client:
        done = {name: step() for name, step in steps(client, mirror, project).items()}
    assert (done["test"], done["test again"]) == ("20\n", "42\n")
    project.check_patch(done["export a patch"], copy := tmp_path / "copy")
    assert {path.name for path in copy.iterdir()} - {"package-lock.json"} == set(files)


def test_a_second_install_needs_no_mirror(api, mirror):
    ws = api.workspace(allowed_hosts=[mirror.host])
    (ws.root / "package.json").write_text(json.dumps(NODE_MANIFEST))
    ws.out("npm install", env=mirror.environment)
    ws.change(allowed_hosts=[])
    ws.out("rm -r node_modules && npm ci --offline", env=mirror.environment)
    assert (ws.root / "node_modules/@lab/double/index.js").exists()
