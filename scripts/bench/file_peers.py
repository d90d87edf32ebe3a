"""Servers that read and write files over HTTP, and check no tenant."""

import os
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scripts.bench.wire import Wire
from scripts.lab.lab import Lab
from scripts.lab.processes import free_port, listening, running, wait_for


@dataclass(frozen=True)
class FileServer:
    name: str
    read: Callable[[], str]
    write: Callable[[str], object]


def swe_rex(lab: Lab) -> FileServer:
    token, path = secrets.token_hex(), str(lab.new_path("swe-rex"))
    url = _start(lab, "swerex", "--host=127.0.0.1", f"--auth-token={token}")
    wire = _reconnecting(Wire(url, {"X-API-Key": token}))
    return FileServer(
        "SWE-ReX",
        lambda: wire("POST", "/read_file", path=path)["content"],
        lambda content: wire("POST", "/write_file", path=path, content=content),
    )


def jupyter(lab: Lab) -> FileServer:
    token, root = secrets.token_hex(), lab.new_path("jupyter")
    root.mkdir()
    options = [f"--IdentityProvider.token={token}", f"--ServerApp.root_dir={root}"]
    url = _start(lab, "jupyter_server", "--ip=127.0.0.1", "--allow-root", *options)
    wire, path = Wire(url, {"Authorization": f"token {token}"}), "/api/contents/a.txt"
    return FileServer(
        "Jupyter Server",
        lambda: wire.call("GET", f"{path}?type=file&format=text")["content"],
        lambda content: wire.call("PUT", path, type="file", format="text", content=content),
    )


def _reconnecting(wire: Wire) -> Callable[..., Any]:
    """uvicorn closes a connection that has been idle for five seconds."""

    def call(method: str, url: str, /, **body: Any) -> Any:
        try:
            return wire.call(method, url, **body)
        except ConnectionError:
            wire.connection.close()
            return wire.call(method, url, **body)

    return call


def _start(lab: Lab, module: str, *arguments: str) -> str:
    port, home = free_port(), lab.new_path("home")
    home.mkdir()
    command = [sys.executable, "-m", module, f"--port={port}", *arguments]
    lab.enter_context(running(command, home / "log", env=os.environ | {"HOME": str(home)}))
    wait_for(lambda: listening(port))
    return f"http://127.0.0.1:{port}"
