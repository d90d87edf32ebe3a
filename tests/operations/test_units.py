"""What can be checked of systemd/ and conf/ without booting. scripts/vm/run boots them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from scripts.lab.processes import free_port, listening, running, wait_for
from tests.support.api import ok, refused

REPO = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["api", "worker", "proxy"])
def test_an_unprivileged_unit_is_little_exposed(tmp_path, name):
    unit = tmp_path / f"paddock-{name}.service"
    parts = (REPO / "systemd" / unit.name, REPO / "systemd/unprivileged.conf")
    unit.write_text("".join(part.read_text() for part in parts))
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert unit.name not in done.stderr  # where it would name a line that it does not know


@pytest.fixture
def behind_nginx(lab, watched):
    """The tenant's client, through conf/nginx.conf with our ports and certificate."""
    folder, port = lab.new_path("nginx"), free_port()
    folder.mkdir()
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    request = ["openssl", "req", "-x509", *key, "-subj", "/CN=test", "-out", "certificate"]
    subprocess.run(request, cwd=folder, check=True, capture_output=True)
    site = (REPO / "conf/nginx.conf").read_text()
    for given, ours in {
        "127.0.0.1:8700": f"127.0.0.1:{watched.base_url.port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "# hash": "hash",
        "/etc/ssl/certs/ssl-cert-snakeoil.pem": "certificate",
        "/etc/ssl/private/ssl-cert-snakeoil.key": "key",
    }.items():
        site = site.replace(given, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid pid; events {}"
    (folder / "conf").write_text(f"{main} http {{ access_log off; {scratch}\n{site} }}")
    nginx = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", folder, "-c", "conf", "-e", "stderr"]
    with running(nginx, folder / "log"):
        wait_for(lambda: listening(port), 10)
        watched.base_url = f"https://127.0.0.1:{port}"
        yield watched


def test_output_streams_through_the_tls_proxy(behind_nginx):
    ws = behind_nginx.workspace()
    commands = f"sessions/{ok(ws.post('sessions'), 201)['session_id']}/commands"
    started = ws.post(commands, json={"command": "echo early; cat", "wait": False}).json()
    with behind_nginx.stream("GET", f"{ws.url}/{commands}/{started['command_id']}/output") as sent:
        first = next(line for line in sent.iter_lines() if line.startswith("data:"))
    assert json.loads(first[5:]) == {"text": "early\n"}


def test_the_tls_proxy_passes_large_bodies_and_hides_metrics(behind_nginx):
    ws, data = behind_nginx.workspace(max_read_bytes=2**23), bytes(2**22)
    assert ws.put("artifacts/数据 1.bin", content=data).is_success
    assert ws.get("artifacts/数据 1.bin").content == data
    refused(ws.get("files//etc/passwd"), 400, "invalid_path")
    token = {"Authorization": f"Bearer {behind_nginx.stack.env['PADDOCK_METRICS_TOKEN']}"}
    assert behind_nginx.get("/metrics", headers=token).status_code == 404
    assert "Secure" in behind_nginx.post("/v1/auth/session").headers["Set-Cookie"]
