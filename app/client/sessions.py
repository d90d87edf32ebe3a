"""Sessions, and commands whose output is streamed."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Self, TypedDict, Unpack

import httpx

from app.client.errors import ConnectionFailed, PaddockError
from app.client.results import Exit, Gap, Output, Result, SessionInfo
from app.client.transport import PATIENT, Transport, decoded, error_from, quoted

Event = Output | Gap | Exit

# The server writes at least a comment every few seconds, so a longer silence is a lost connection.
_STREAM_TIMEOUT = httpx.Timeout(10, read=60)
_RECONNECT_PAUSES = (0, 0.2, 1, 3, 6)


class Options(TypedDict, total=False):
    timeout: float
    stdin: str
    env: dict[str, str]
    directory: str
    max_output_bytes: int


class Session:
    """As a context manager, it is closed at the end, with all that runs in it."""

    def __init__(self, transport: Transport, workspace_url: str, session_id: str) -> None:
        self.id = session_id
        self._transport, self._url = transport, f"{workspace_url}/sessions/{quoted(session_id)}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        # What went wrong within the block matters more than a failure to close.
        with suppress(*([PaddockError] if kind else [])):
            self.close()

    def close(self) -> None:
        self._transport.send("DELETE", self._url)

    def info(self) -> SessionInfo:
        return self._transport.call(SessionInfo, "GET", self._url)

    def run(self, command: str, **options: Unpack[Options]) -> Result:
        return decoded(self._post({"command": command, **options}), Result)

    def start(
        self,
        command: str,
        *,
        terminal: tuple[int, int] | None = None,
        lossless: bool = False,
        **options: Unpack[Options],
    ) -> "Command":
        """Returns at once. `terminal` is its rows and columns, if it is to have one.

        A `lossless` command waits for its stream's reader, as on a pipe. Others leave a Gap.
        """
        pty = terminal and {"rows": terminal[0], "cols": terminal[1]}
        answer = self._post(
            {"command": command, "wait": False, "pty": pty, "lossless": lossless, **options}
        )
        return self.command(decoded(answer, dict[str, Any])["command_id"])

    def command(self, command_id: str) -> "Command":
        return Command(self._transport, self._url, command_id)

    def _post(self, body: dict[str, object]) -> bytes:
        url = f"{self._url}/commands"
        return self._transport.send("POST", url, json=body, timeout=PATIENT).content


class Command:
    def __init__(self, transport: Transport, session_url: str, command_id: str) -> None:
        self.id = command_id
        self._transport, self._url = transport, f"{session_url}/commands/{quoted(command_id)}"

    def state(self) -> Result:
        return self._transport.call(Result, "GET", self._url)

    def wait(self) -> Result:
        for _ in self.stream():
            pass
        return self.state()

    def send(self, text: str = "", *, eof: bool = False) -> None:
        self._transport.send("POST", f"{self._url}/input", json={"text": text, "eof": eof})

    def signal(self, name: str = "SIGINT") -> None:
        self._transport.send("POST", f"{self._url}/signal", json={"signal": name})

    def resize(self, rows: int, cols: int) -> None:
        self._transport.send("POST", f"{self._url}/resize", json={"rows": rows, "cols": cols})

    def stream(self) -> Iterator[Event]:
        """From the start, until its Exit. A broken connection resumes where it stopped."""
        resume: dict[str, str] = {}
        pauses = iter(_RECONNECT_PAUSES)
        while True:
            failure = ConnectionFailed("The output broke off before its end.", "connection_failed")
            try:
                with self._transport.stream(
                    "GET", f"{self._url}/output", headers=resume, timeout=_STREAM_TIMEOUT
                ) as response:
                    for fields in _server_sent(response.iter_bytes()):
                        pauses = iter(_RECONNECT_PAUSES)
                        if b"id" in fields:
                            resume["Last-Event-ID"] = fields[b"id"].decode()
                        if event := _event(fields.get(b"event"), fields.get(b"data", b"")):
                            yield event
                        if isinstance(event, Exit):
                            return
            except ConnectionFailed as error:
                failure = error
            if (pause := next(pauses, None)) is None:
                raise failure
            time.sleep(pause)


def _server_sent(chunks: Iterable[bytes]) -> Iterator[dict[bytes, bytes]]:
    # As bytes: httpx's lines also end at U+2028 and the like, which JSON leaves as they are.
    pending = b""
    for chunk in chunks:
        *blocks, pending = (pending + chunk).split(b"\n\n")
        for block in blocks:
            yield dict(line.partition(b": ")[::2] for line in block.split(b"\n"))


def _event(name: bytes | None, data: bytes) -> Event | None:
    match name:
        case b"stdout":
            return Output("stdout", decoded(data, dict[str, Any])["text"])
        case b"stderr":
            return Output("stderr", decoded(data, dict[str, Any])["text"])
        case b"gap":
            return decoded(data, Gap)
        case b"exit":
            return decoded(data, Exit)
        case b"error":
            raise error_from(data)
    return None
