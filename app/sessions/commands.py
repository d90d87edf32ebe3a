"""The commands of a session."""

import signal
from dataclasses import dataclass
from typing import Any

from app import sandbox
from app.audit import service as audit
from app.audit.actions import Action
from app.commands import service as one_shot
from app.errors import Forbidden, NotFound
from app.fields import is_number
from app.sandbox import Reply
from app.sessions import service
from app.tools.tool import Call
from app.workspaces.changes import begin_change
from app.workspaces.recheck import Recheck
from app.workspaces.workspace import Workspace
from sandboxd.protocol import sessions as p
from sandboxd.protocol.frames import Done, Message


def start(
    call: Call,
    session_id: str,
    command: str,
    wait: bool = True,
    lossless: bool = False,
    pty: dict[str, int] | None = None,
    timeout: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    workspace = call.workspace
    if timeout is None and not wait:
        timeout = p.LIFETIME_SECONDS  # What no one waits for is usually a server or a terminal.
    checked = one_shot.checked_command(call, command, p.LIFETIME_SECONDS, timeout, **options)
    if pty and workspace.dlp_mode == "deny":
        message = "A terminal's output cannot be masked, so dlp_mode deny allows none. Drop `pty`."
        raise Forbidden(message, "dlp_denied")
    name = service.name_of(workspace, session_id)
    begin_change(workspace, Action.COMMAND_RUN, session=session_id, characters=len(command))
    request = p.StartCommand(name, checked, wait, p.Size(**pty) if pty else None, lossless)
    recheck = Recheck(workspace.caller, workspace)
    state = _ask(workspace, name, request, p.CommandState, checked.timeout if wait else 0)
    recheck.when_due()  # The wait may have taken hours.
    return _presented(workspace, state)


@dataclass
class Handle:
    """A command that has been started."""

    workspace: Workspace
    session_id: str
    command_id: str

    def state(self) -> dict[str, Any]:
        return _presented(self.workspace, self._ask(p.GetCommand, p.CommandState))

    def output(self, offset: int, seconds: float) -> p.Output:
        return self._ask(p.ReadOutput, p.Output, offset, seconds)

    def send_input(self, text: str, eof: bool) -> None:
        self._ask(p.SendInput, Done, text.encode(), eof)

    def resize(self, rows: int, cols: int) -> None:
        self._ask(p.Resize, Done, p.Size(rows, cols))

    def send_signal(self, number: signal.Signals) -> None:
        self._record(number.name)
        self._ask(p.SendSignal, Done, int(number))

    def stop(self) -> dict[str, Any]:
        self._record(signal.SIGKILL.name)
        return _presented(self.workspace, self._ask(p.StopCommand, p.CommandState))

    def _record(self, signal_name: str) -> None:
        workspace = self.workspace
        session = service.name_of(workspace, self.session_id).session
        audit.record(
            workspace.caller,
            Action.COMMAND_SIGNAL,
            workspace.id,
            session=session,
            signal=signal_name,
        )

    def _ask(self, kind: type[p.AboutCommand], reply: type[Reply], *arguments: Any) -> Reply:
        self.workspace.require_execution()
        name = service.name_of(self.workspace, self.session_id)
        if not is_number(self.command_id):
            raise NotFound("The session has no such command.")
        return _ask(self.workspace, name, kind(name, self.command_id, *arguments), reply)


def _ask(
    workspace: Workspace,
    name: p.SessionName,
    request: Message,
    reply: type[Reply],
    seconds: float = 0,
) -> Reply:
    try:
        return sandbox.call(request, reply, seconds)
    except NotFound:
        service.require_running_here(workspace, name.session)
        raise


def _presented(workspace: Workspace, state: p.CommandState) -> dict[str, Any]:
    running = {"status": "running", "exit_code": None}
    outcome = one_shot.presented(workspace, state.result) if state.result else running
    return {"command_id": state.command, **outcome}
