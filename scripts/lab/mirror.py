"""A package mirror on loopback, for pip and npm, from a folder of wheels and npm tarballs."""

import hashlib
import json
import re
import tarfile
import threading
from base64 import b64encode
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote


class Mirror(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.files = {f"/files/{file.name}": file for file in folder.iterdir()}
        self.indexes = _python_indexes(folder) | _npm_indexes(folder, self.url)
        self.environment = {
            "PIP_INDEX_URL": f"{self.url}/simple",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "npm_config_registry": f"{self.url}/npm",
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def _python_indexes(folder: Path) -> dict[str, tuple[str, str]]:
    links: dict[str, str] = defaultdict(str)
    for wheel in folder.glob("*.whl"):
        project = re.sub(r"[_.]+", "-", wheel.name.split("-")[0].lower())
        links[project] += f'<a href="/files/{wheel.name}">{wheel.name}</a>'
    return {f"/simple/{project}/": ("text/html", page) for project, page in links.items()}


def _npm_indexes(folder: Path, url: str) -> dict[str, tuple[str, str]]:
    packages: dict[str, dict[str, Any]] = defaultdict(dict)
    for tarball in folder.glob("*.tgz"):
        with tarfile.open(tarball) as archive:
            entry = next(e for e in archive if e.name.partition("/")[2] == "package.json")
            manifest = json.load(archive.extractfile(entry))  # type: ignore[arg-type]
        digest = b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
        manifest["dist"] = {
            "tarball": f"{url}/files/{tarball.name}",
            "integrity": f"sha512-{digest}",
        }
        packages[manifest["name"]][manifest["version"]] = manifest
    return {
        f"/npm/{name}": ("application/json", json.dumps({"name": name, "versions": versions}))
        for name, versions in packages.items()
    }


class _Handler(BaseHTTPRequestHandler):
    server: Mirror
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = unquote(self.path)
        if index := self.server.indexes.get(path):
            self._head(index[0], len(body := index[1].encode()))
            self.wfile.write(body if self.command == "GET" else b"")
        elif file := self.server.files.get(path):
            self._head("application/octet-stream", file.stat().st_size)
            if self.command == "GET":
                with file.open("rb") as content:
                    self.connection.sendfile(content)
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def _head(self, kind: str, length: int) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass
