"""Every operation that sandboxd offers. What is not in this table is refused."""

from collections.abc import Callable
from typing import Any

from sandboxd import oneshot, probe
from sandboxd.daemon import Peer
from sandboxd.git import operation as git
from sandboxd.protocol import commands
from sandboxd.protocol.frames import Message
from sandboxd.protocol.git import Git

OPERATIONS: dict[type[Message], Callable[[Peer, Any], Message]] = {
    commands.Probe: probe.probe,
    commands.Exec: oneshot.execute,
    Git: git.run,
}
