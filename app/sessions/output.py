"""A command's output as numbered events of text."""

import codecs
from collections.abc import Iterator
from typing import Any, NamedTuple

from app.commands.service import sensitivity
from app.dlp.service import OutputFilter
from app.sessions.commands import Handle
from app.workspaces.recheck import RECHECK_SECONDS, Recheck
from app.workspaces.workspace import Workspace
from sandboxd.protocol.sessions import Output


class Event(NamedTuple):
    id: int
    name: str  # stdout, stderr, gap or exit
    data: dict[str, Any]


class _Text:
    """One stream, which may be cut in the middle of a character or of a secret."""

    def __init__(self, workspace: Workspace, after_gap: bool) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.filter = OutputFilter(workspace)
        # The rest of a line whose start is lost could be the rest of a secret.
        self._skipping = after_gap and workspace.dlp_mode == "deny"

    def feed(self, data: bytes) -> str:
        if self._skipping:
            _, newline, data = data.partition(b"\n")
            self._skipping = not newline
        return self.filter.feed(self._decoder.decode(data))

    def flush(self) -> str:
        return self.filter.feed(self._decoder.decode(b"", final=True)) + self.filter.flush()


class Reader:
    """An event's id is the count of bytes up to its end; those that close a stream count on.

    To resume, all that is kept is read again and what was sent is dropped. That restores the
    state of the decoder and of the masking.
    """

    def __init__(self, command: Handle, after: int) -> None:
        self.ended = False
        self._command, self._after = command, after
        self._offset = 0
        self._recheck = Recheck(command.workspace.caller, command.workspace)
        self._start_afresh(after_gap=False)

    def next_events(self, seconds: float) -> list[Event]:
        """Waits for output that long at most. Raises once the caller may no longer read it."""
        output = self._command.output(self._offset, min(seconds, RECHECK_SECONDS))
        self._recheck.when_due()
        return [event for event in self._events(output) if event.id > self._after]

    def _start_afresh(self, after_gap: bool) -> None:
        workspace = self._command.workspace
        self._texts = {name: _Text(workspace, after_gap) for name in ("stdout", "stderr")}

    def _events(self, output: Output) -> Iterator[Event]:
        if output.offset > self._offset:
            lost = output.offset - max(self._offset, self._after)
            yield Event(output.offset, "gap", {"bytes": lost})
            self._offset = output.offset
            self._start_afresh(after_gap=True)
        for stream, piece in output.pieces:
            sent = max(0, self._after - self._offset)
            self._texts[stream].feed(piece[:sent])
            self._offset += len(piece)
            if text := self._texts[stream].feed(piece[sent:]):
                yield Event(self._offset, stream, {"text": text})
        if result := output.result:
            self.ended = True
            for extra, (name, stream_text) in enumerate(self._texts.items(), start=1):
                if text := stream_text.flush():
                    yield Event(self._offset + extra, name, {"text": text})
            data = {"status": result.status, "exit_code": result.exit_code}
            found = sensitivity(*(text.filter for text in self._texts.values()))
            yield Event(
                self._offset + 3, "exit", data | found | {"duration_ms": result.duration_ms}
            )
