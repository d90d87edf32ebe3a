"""Every operation that sandboxd offers. What is not in this table is refused."""

from collections.abc import Callable
from typing import Any

from sandboxd import oneshot, probe
from sandboxd.daemon import Peer
from sandboxd.egress import operation as egress
from sandboxd.git import operation as git
from sandboxd.protocol import commands, sessions
from sandboxd.protocol.egress import OfferProxy
from sandboxd.protocol.frames import Message
from sandboxd.protocol.git import Git
from sandboxd.sessions import operations as session

OPERATIONS: dict[type[Message], Callable[[Peer, Any], Message]] = {
    commands.Probe: probe.probe,
    commands.Exec: oneshot.execute,
    sessions.OpenSession: session.open_session,
    sessions.CloseSession: session.close_session,
    sessions.ListSessions: session.list_sessions,
    sessions.StartCommand: session.start_command,
    sessions.GetCommand: session.get_command,
    sessions.StopCommand: session.stop_command,
    sessions.ReadOutput: session.read_output,
    sessions.SendInput: session.send_input,
    sessions.SendSignal: session.send_signal,
    sessions.Resize: session.resize,
    OfferProxy: egress.serve_proxy,
    Git: git.run,
}
