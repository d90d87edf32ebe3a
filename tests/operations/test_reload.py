"""The API unit's reload command, against gunicorn started as that unit starts it."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from scripts.lab.processes import free_port, running, wait_for
from scripts.lab.stack import clean_environment
from tests.support.api import refused

TOKEN = "a-token-set-by-reloading"


def test_a_reload_takes_new_settings_and_drops_no_request(lab, watched):
    ws, runtime, port = watched.workspace(), lab.new_path("runtime"), free_port()
    runtime.mkdir()
    env = clean_environment() | watched.stack.env | {"RUNTIME_DIRECTORY": str(runtime)}
    systemd = lab.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(str(runtime / "notify"))
    systemd.settimeout(60)
    gunicorn = [sys.executable, "-m", "gunicorn", "-c", "python:app.gunicorn_conf"]
    watched.base_url = f"http://127.0.0.1:{port}"
    reloaded = threading.Event()

    def reload(**changes):
        command = [sys.executable, "-m", "scripts.reload", str(master.pid)]
        return subprocess.run(command, env=env | changes, capture_output=True, text=True)

    def metrics():
        return watched.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})

    def keep_asking():
        while not reloaded.wait(0.01):
            assert ws.out("echo asked") == "asked\n"

    with (
        running(
            [*gunicorn, f"--bind=127.0.0.1:{port}"],
            runtime / "log",
            env=env | {"NOTIFY_SOCKET": systemd.getsockname()},
        ) as master,
        ThreadPoolExecutor() as pool,
    ):
        assert systemd.recv(64) == b"READY=1"
        slow = pool.submit(
            ws.out, "touch began; until [ -e go ]; do sleep 0.1; done; echo done", timeout=120
        )
        wait_for((ws.root / "began").exists)
        asking = pool.submit(keep_asking)
        try:
            bad = reload(PADDOCK_METRICS_TOKEN="short")
            assert bad.returncode == 1
            assert "PADDOCK_METRICS_TOKEN" in bad.stderr
            refused(metrics(), 401)
            assert reload(PADDOCK_METRICS_TOKEN=TOKEN).returncode == 0
            wait_for(lambda: metrics().status_code == 200)
        finally:
            reloaded.set()
            (ws.root / "go").touch()
        asking.result()
        assert slow.result() == "done\n"
