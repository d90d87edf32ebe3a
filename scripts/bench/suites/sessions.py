"""A session's command and its terminal, beside a one-shot command."""

from collections.abc import Callable

from scripts.bench.timing import Report, race
from scripts.bench.wire import Wire
from scripts.lab.lab import Lab


def run(lab: Lab, report: Report) -> None:
    wire, listener = Wire.to(lab.stack()), Wire.to(lab.stack())
    workspace = wire.new_workspace()
    session = wire.call("POST", f"{workspace}/sessions")["session_id"]
    commands = f"{workspace}/sessions/{session}/commands"
    started = wire.call(
        "POST",
        commands,
        command="stty raw; cat >/dev/null",
        wait=False,
        pty={"rows": 24, "cols": 80},
    )
    terminal = f"{commands}/{started['command_id']}"
    listener.connection.request("GET", f"{terminal}/output", headers=listener.headers)
    stream = listener.connection.getresponse()

    def keystroke() -> None:
        wire.call("POST", f"{terminal}/input", text="x")
        while not stream.readline().startswith(b"data:"):
            pass

    rivals: dict[str, Callable[[], object]] = {
        "`shell_exec`": lambda: wire.shell(workspace, "true"),
        "A command in a session": lambda: wire.call("POST", commands, command="true"),
        "A keystroke and its echo": keystroke,
    }
    one_shot, in_session, echo = race(rivals, 1000, warm_up=20)
    report.within(in_session, one_shot, 1)
    report.within(echo, one_shot, 3)
