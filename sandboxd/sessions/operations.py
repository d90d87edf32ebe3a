"""The session rows of the table of operations."""

from sandboxd.daemon import Peer
from sandboxd.pace import Pace
from sandboxd.protocol import sessions as p
from sandboxd.protocol.frames import Done
from sandboxd.sessions.command import SessionCommand

# The API encodes each reply while its other threads wait, so floods must not reach it unchecked.
_BYTES_PER_SECOND = 16 * 2**20
_UNPACED_BYTES = 4096  # A terminal stays quick beside its own tenant's flood.
_REPLIES = Pace(credit_seconds=2)


def open_session(peer: Peer, request: p.OpenSession) -> Done:
    policy = request.policy
    name = p.SessionName(policy.tenant, policy.workspace, request.session, request.stamp)
    peer.daemon.sessions.open(name, request.owner, peer.admit(policy))
    return Done()


def close_session(peer: Peer, request: p.CloseSession) -> Done:
    peer.daemon.sessions.forget(request.tenant, request.session)
    return Done()


def list_sessions(peer: Peer, request: p.ListSessions) -> p.SessionList:
    found = peer.daemon.sessions.all()
    return p.SessionList([s.state for s in found if request.workspace in (None, s.name.workspace)])


def start_command(peer: Peer, request: p.StartCommand) -> p.CommandState:
    session = peer.daemon.sessions.find(request.name)
    peer.daemon.sessions.end_if_moved(session)
    peer.afterwards.append(session.warm)
    return session.run(request).state


def get_command(peer: Peer, request: p.GetCommand) -> p.CommandState:
    return _command(peer, request).state


def read_output(peer: Peer, request: p.ReadOutput) -> p.Output:
    output = _command(peer, request).backlog.read(request.offset, request.seconds)
    if (size := sum(len(piece) for _, piece in output.pieces)) > _UNPACED_BYTES:
        _REPLIES.spend(request.name.tenant, size / _BYTES_PER_SECOND)
    return output


def send_input(peer: Peer, request: p.SendInput) -> Done:
    _command(peer, request).send_input(request.data, request.eof)
    return Done()


def resize(peer: Peer, request: p.Resize) -> Done:
    _command(peer, request).resize(request.size)
    return Done()


def send_signal(peer: Peer, request: p.SendSignal) -> Done:
    session = peer.daemon.sessions.find(request.name)
    with session.lock:
        session.require_open()
        session.command(request.command).signal(request.number)
    return Done()


def stop_command(peer: Peer, request: p.StopCommand) -> p.CommandState:
    session = peer.daemon.sessions.find(request.name)
    with session.lock:
        session.require_open()
        command = session.command(request.command)
        command.stop()
    return command.state


def _command(peer: Peer, request: p.AboutCommand) -> SessionCommand:
    return peer.daemon.sessions.find(request.name).command(request.command)
