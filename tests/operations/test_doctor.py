import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from scripts.lab.processes import free_port


def examine(stack, **env):
    done = stack.cli("doctor", "--json", env=env)
    found = {item["check"]: item for item in json.loads(done.stdout)["items"]}
    failed = {name: item["detail"] for name, item in found.items() if item["status"] == "fail"}
    assert done.returncode == bool(failed)
    return found, failed


@pytest.fixture
def model():
    """The settings of an endpoint that knows one key."""

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if self.headers["Authorization"] == "Bearer right" else 401)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield {"PADDOCK_MODEL_URL": f"http://127.0.0.1:{server.server_port}", "PADDOCK_MODEL": "m"}
        server.shutdown()


def test_a_sound_installation_passes(watched, model):
    found, failed = examine(watched.stack, **model, PADDOCK_MODEL_KEY="right")
    assert not failed
    passed = {name for name, item in found.items() if item["status"] == "ok"}
    assert passed >= {"kernel", "namespaces", "storage", "database role", "migrations", "model"}
    assert found["docker"]["status"] == "off"


def test_each_fault_is_named_with_its_remedy(lab, watched, model):
    _, failed = examine(
        watched.stack,
        **model,
        PADDOCK_MODEL_KEY="wrong",
        DATABASE_URL=lab.postgres.new_database()["PADDOCK_ADMIN_DATABASE_URL"],
        PADDOCK_MIN_FREE_MB=str(2**40),
        WORKSPACE_ISOLATION="container",
    )
    remedies = {
        "model": "PADDOCK_MODEL_KEY",
        "database role": "conf/roles.sql",
        "migrations": "paddock migrate",
        "storage": "paddock workspaces purge",
        "docker": "WORKSPACE_SANDBOX_IMAGE",
    }
    assert failed.keys() == remedies.keys()
    assert all(remedies[check] in detail for check, detail in failed.items()), failed


def test_it_reports_when_nothing_answers(lab, watched):
    nowhere = f"127.0.0.1:{free_port()}"
    _, failed = examine(
        watched.stack,
        PADDOCK_SOCKET=str(lab.new_path("no-socket")),
        WORKSPACE_STORAGE_ROOT=str(lab.new_path("no-storage")),
        DATABASE_URL=f"postgresql://app:w0rd@{nowhere}/paddock",
        PADDOCK_MODEL_URL=f"http://{nowhere}",
        PADDOCK_MODEL="m",
    )
    assert failed.keys() == {"sandboxd", "storage", "database", "model"}
    assert "w0rd" not in str(failed)
