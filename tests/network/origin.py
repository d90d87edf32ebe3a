"""A server on loopback that remembers what it was asked. It also plays a company's proxy."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self._body()
        self._remember(body)
        self.send_response(self.server.status)
        last = self.path.rpartition("/")[2]
        if last == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n"
        elif last == "until-closed":
            body = b"all of it"
        else:
            body = body or b"hello"
            self.send_header("Content-Length", str(len(body) + (last == "cut-short")))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
        self.close_connection |= last in ("until-closed", "cut-short", "then-close")

    do_GET = do_HEAD = do_POST = answer

    def do_CONNECT(self):
        """Then it answers in the tunnel itself, so nothing goes further."""
        self._remember(b"")
        self.send_response(self.server.status)
        self.end_headers()
        self.close_connection = False

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def _remember(self, body):
        line = f"{self.command} {self.path}"
        self.server.seen.append(
            SimpleNamespace(line=line, headers=self.headers, body=body, peer=self.client_address)
        )

    def log_message(self, *_):
        pass


class Origin(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.seen, self.status = [], 200
        self.host = f"{address}:{self.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
