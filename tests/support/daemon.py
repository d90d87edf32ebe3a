"""A sandboxd by itself, and a client written from docs/protocol.md alone."""

import os
import socket
import struct
import sys

import msgspec

from scripts.lab.processes import running, wait_for


def frame(message, version=1):
    body = msgspec.msgpack.encode(message)
    return struct.pack("!BI", version, len(body)) + body


def reply(connection):
    _, length = struct.unpack("!BI", connection.recv(5, socket.MSG_WAITALL))
    return msgspec.msgpack.decode(connection.recv(length, socket.MSG_WAITALL))


class Daemon:
    def __init__(self, lab, cleanup, wrapper=(), **given):
        self.folder = lab.new_path("daemon")
        self.storage = self.folder / "storage"
        self.root = self.storage / "w"
        self.socket = self.folder / "run/sandboxd.sock"
        self.socket.parent.mkdir(parents=True)
        self.storage.mkdir(0o700)
        self.root.mkdir()
        if owner := given.get("PADDOCK_SERVICE_USER"):
            os.chown(self.storage, int(owner), -1)
        env = {
            "PATH": os.environ["PATH"],
            "WORKSPACE_STORAGE_ROOT": str(self.storage),
            "PADDOCK_SOCKET": str(self.socket),
        }
        command = [*wrapper, sys.executable, "-m", "sandboxd"]
        self.process = cleanup.enter_context(running(command, self.folder / "log", env=env | given))
        wait_for(self._accepts)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.socket))
        return connection

    def ask(self, message):
        with self.connect() as connection:
            connection.sendall(frame(message))
            return reply(connection)

    def exec_message(self, text, **policy):
        base = {"tenant": "t", "workspace": "w", "isolation": "native", "mount_mode": "rw"}
        return {"type": "Exec", "policy": base | policy, "command": {"text": text}}

    def run(self, text, **policy):
        return self.ask(self.exec_message(text, **policy))

    def _accepts(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0
