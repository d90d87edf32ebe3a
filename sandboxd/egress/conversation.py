"""One connection from a cell: a tunnel, or a series of plain HTTP requests, each one judged."""

import re
import select
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import h11

from sandboxd.egress import routes, wire
from sandboxd.egress.routes import Upstream
from sandboxd.egress.rules import Denied, Failure, Rules
from sandboxd.egress.wire import Side
from sandboxd.protocol import hosts
from sandboxd.protocol.hosts import Pattern

_URL = re.compile(r"http://(?:[^/?#]*@)?(?P<authority>[^/?#]*)/?(?P<path>[^#]*)", re.IGNORECASE)
_BETWEEN_REQUESTS_SECONDS = 60
# A failed request keeps its place this long, which bounds the work that a cell's retries cause.
_AFTER_FAILURE_SECONDS = 0.25


class Conversation:
    def __init__(
        self, cell: Side, rules: Rules, upstream: Upstream | None, audit: Callable[[Denied], None]
    ) -> None:
        self._cell, self._rules, self._upstream, self._audit = cell, rules, upstream, audit
        self._kept: dict[Pattern, Side] = {}  # at most one server, for the next request
        self._method = b""

    def run(self) -> None:
        with suppress(OSError, h11.ProtocolError):
            try:
                while self._serve_next():
                    pass
            except Denied as denied:
                self._audit(denied)
                self._answer(denied)
            except Failure as failure:
                self._answer(failure)
            except h11.RemoteProtocolError as error:
                message = "The proxy takes HTTP/1.1 requests, with at most 64 KiB of headers."
                self._answer(Failure(HTTPStatus(error.error_status_hint), message))
        self._drop_server()

    def _serve_next(self) -> bool:
        if not self._cell.http.trailing_data[0]:
            wire.wait({self._cell.socket: select.POLLIN}, _BETWEEN_REQUESTS_SECONDS)
        request = self._cell.receive()
        if not isinstance(request, h11.Request):
            return False
        self._method = request.method
        if request.method == b"CONNECT":
            self._tunnel(_target(request.target.decode(), None))
            return False
        url = _URL.match(request.target.decode())
        if not url:
            message = "This is a proxy. Ask it for a whole http:// URL, or use CONNECT for https."
            raise Failure(HTTPStatus.BAD_REQUEST, message)
        self._forward(request, _target(url["authority"], 80), "/" + url["path"])
        return self._cell.next_cycle()

    def _tunnel(self, target: Pattern) -> None:
        server, upstream = self._reach(target, reuse=False)
        if upstream:
            headers = [(b"Host", str(target).encode()), *upstream.credentials]
            server.send(h11.Request(method="CONNECT", target=str(target), headers=headers))
            server.send(h11.EndOfMessage())
            status = self._response(server, target).status_code
            if status >= 300:
                raise _upstream_refused(target, status)
        if not isinstance(self._cell.receive(), h11.EndOfMessage):
            raise Failure(HTTPStatus.BAD_REQUEST, "A CONNECT request has no body.")
        self._cell.send(h11.Response(status_code=200, reason="Connected", headers=[]))
        wire.tunnel(self._cell, server)

    def _forward(self, request: h11.Request, target: Pattern, path: str) -> None:
        cell = self._cell
        server, upstream = self._reach(target, reuse=True)
        # From the URL that was judged: one address can serve many sites.
        host = str(target).removesuffix(":80")
        headers = [(b"Host", host.encode()), *wire.end_to_end(request, [b"host"])]
        if upstream:
            path, headers = f"http://{host}{path}", headers + upstream.credentials
        if cell.http.they_are_waiting_for_100_continue:
            cell.send(h11.InformationalResponse(status_code=100, headers=[]))
        with suppress(BrokenPipeError, ConnectionResetError):  # It may have answered early.
            server.send(h11.Request(method=request.method, target=path, headers=headers))
            while isinstance(event := cell.receive(), h11.Data):
                server.send(event)
            server.send(h11.EndOfMessage())
        response = self._response(server, target)
        status, headers = response.status_code, wire.end_to_end(response)
        if upstream and status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise _upstream_refused(target, status)
        cell.send(h11.Response(status_code=status, reason=response.reason, headers=headers))
        server.relay_body(cell, headers)
        if not server.next_cycle():
            self._drop_server()

    def _reach(self, target: Pattern, reuse: bool) -> tuple[Side, Upstream | None]:
        self._rules.check_host(target)
        upstream = self._upstream
        if upstream and target.within(upstream.bypass):
            upstream = None
        if not (reuse and target in self._kept and _is_quiet(self._kept[target])):
            self._drop_server()
            self._kept[target] = Side(routes.connect(target, self._rules, upstream), h11.CLIENT)
        return self._kept[target], upstream

    def _response(self, server: Side, target: Pattern) -> h11.Response:
        try:
            while not isinstance(event := server.receive(asker=self._cell), h11.Response):
                pass  # Interim ones are not passed on.
        except (OSError, h11.RemoteProtocolError) as error:
            raise routes.unreachable(str(target), error) from error
        return event

    def _drop_server(self) -> None:
        if self._kept:
            self._kept.popitem()[1].socket.close()

    def _answer(self, failure: Failure) -> None:
        """Once a response has begun, h11 refuses this, and the cell sees that one cut short."""
        body = f"{failure}\n".encode()
        headers = [
            ("Content-Type", "text/plain"),
            ("Content-Length", str(len(body))),
            ("Connection", "close"),
        ]
        # Of a refused CONNECT, programs show the reason phrase at most.
        head = h11.Response(status_code=failure.status, reason=str(failure), headers=headers)
        self._cell.send(head, h11.Data(b"" if self._method == b"HEAD" else body))
        time.sleep(_AFTER_FAILURE_SECONDS)


def _target(authority: str, default_port: int | None) -> Pattern:
    with suppress(ValueError):
        host, port = named = hosts.parse(authority)
        if named.is_one_host and (port := port or default_port):
            return Pattern(host, port)
    raise Failure(HTTPStatus.BAD_REQUEST, f"{authority[:80]!a} is not a host and a port.")


def _is_quiet(server: Side) -> bool:
    """Between requests, a server that has anything to read has closed."""
    try:
        wire.wait({server.socket: select.POLLIN}, 0)
    except TimeoutError:
        return not server.http.trailing_data[0]
    return False


def _upstream_refused(target: Pattern, status: int) -> Failure:
    message = f"The operator's upstream proxy answered {status} for {target}."
    return Failure(HTTPStatus.BAD_GATEWAY, message)
