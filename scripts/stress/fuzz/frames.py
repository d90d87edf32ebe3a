"""Odd, damaged and cut frames of every operation, sent to the installation's own sandboxd."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from sandboxd import paths
from sandboxd.operations import OPERATIONS
from sandboxd.protocol import commands, frames, git, sessions
from sandboxd.protocol.egress import ACCEPTED, OfferProxy
from sandboxd.protocol.frames import Message, Refused
from sandboxd.server import decode_request
from scripts.stress.findings import Findings
from scripts.stress.fuzz.oddities import cut, damaged, odd_path
from scripts.stress.fuzz.yard import Yard
from scripts.stress.rig import Rig

HOST = "example.invalid"  # No command asks for it. Allowing it starts the proxy.
_GATES = {
    *("type", "policy", "name", "command", "intent", "attached", "identity"),
    *("tenant", "workspace", "session", "stamp", "isolation", "mount_mode"),
}
_ODD_VALUES: tuple[Any, ...] = (
    *(None, True, False, 0, 1, -1, 64, 65535, 2**31, 2**63, 2**64 - 1, -(2**63)),
    *(1e-300, 1e300, float("inf"), float("nan"), "", "x" * 1024, "é" * 1024, "x" * 200_000),
    *(b"", b"\xff" * 200_000, [], [[]], [None], ["x"] * 65, {}, {"type": "Probe"}),
    msgspec.msgpack.Ext(1, b"x"),
)


def run(rig: Rig, cases: int, seed: int) -> Findings:
    findings, random = Findings(), Random(seed)
    yard = Yard(rig, findings)
    folder = commands.Folder(str(yard.root), paths.identity_at(str(yard.root)))
    policy = commands.Policy("fuzz", "yard", "native", "rw", folder)
    name = sessions.SessionName(policy.tenant, policy.workspace, "open", "stamp")
    sound = list(_sound_requests(policy, name, yard))
    findings.expect(set(map(type, sound)) == set(OPERATIONS), "an operation is never sent")
    with yard.watched():
        for number in range(cases):
            if number % (10 * len(sound)) == 0:
                yard.plant()
                _start_afresh(rig, policy, name)
            request = sound[number % len(sound)]
            body = _mutated(random, request, yard)
            if _stays_in(rig, body):
                _send(rig, findings, random, body, f"case {number}, {type(request).__name__}")
        _close_sessions(rig)
    result = _ask(rig, commands.Exec(policy, commands.Command("echo serving")))
    findings.expect(result.get("stdout") == b"serving\n", f"afterwards: {result}")
    rig.come_to_rest(findings)
    rig.check_log(findings)
    return findings


def _sound_requests(
    policy: commands.Policy, name: sessions.SessionName, yard: Yard
) -> Iterator[Message]:
    """With few fields at their defaults, since those are not sent."""
    command = commands.Command(":", "shell", b"in", {"A": "b"}, "folder", 5, 100, True)
    narrow = replace(
        policy,
        mount_mode="write_no_delete",
        allow_subpaths=("folder",),
        read_only_folders=(str(yard.outside),),
        allowed_hosts=(HOST,),
        container_target="/work",
    )
    size, files = sessions.Size(24, 80), [b"file"]
    yield from (commands.Probe(native=True, containers=True, request_id="id"), OfferProxy())
    yield from (commands.Exec(each, command) for each in (policy, narrow))
    yield sessions.OpenSession(narrow, "other", "stamp", "owner")
    yield sessions.CloseSession(policy.tenant, "other")
    yield sessions.ListSessions(policy.workspace)
    yield sessions.StartCommand(name, command)
    yield sessions.StartCommand(name, command, False, size, True)
    yield from (sessions.GetCommand(name, "1"), sessions.StopCommand(name, "2"))
    yield from (sessions.SendInput(name, "1", b"in"), sessions.SendInput(name, "2", b"in", True))
    yield from (sessions.SendSignal(name, "1", 28), sessions.Resize(name, "1", size))
    yield sessions.ReadOutput(name, "1", 0, 0)
    for intent in (
        *(git.ReadStatus(), git.ReadLog("HEAD", b"file", 1, 5), git.Init()),
        git.ReadDiff("HEAD", False, None, b"file", True, True, 100),
        *(git.Stage(files), git.Commit("text", "A", "a@b"), git.Unstage(files)),
        *(git.Discard(files), git.Switch("other", True)),
    ):
        yield git.Git(policy, intent)


def _start_afresh(rig: Rig, policy: commands.Policy, name: sessions.SessionName) -> None:
    """A repository, and a session with two commands that wait for input."""
    _close_sessions(rig)
    waiting = commands.Command("cat >/dev/null")
    for request in (
        git.Git(policy, git.Init()),
        sessions.OpenSession(policy, name.session, name.stamp, "owner"),
        sessions.StartCommand(name, waiting, False, sessions.Size(24, 80)),
        sessions.StartCommand(name, waiting, False),
    ):
        if (answer := _ask(rig, request))["type"] == "Refusal":
            raise Refused(answer["code"], answer["message"])


def _close_sessions(rig: Rig) -> None:
    for item in _ask(rig, sessions.ListSessions())["items"]:
        _ask(rig, sessions.CloseSession(item["name"]["tenant"], item["name"]["session"]))


def _mutated(random: Random, request: Message, yard: Yard) -> bytes:
    body = msgspec.msgpack.encode(request)
    if random.random() < 0.3:
        return random.choice((damaged, damaged, cut))(random, body)
    fields = msgspec.msgpack.decode(body)
    places = list(_places(fields))
    # Most of a request is its policy and names, whose refusals would hide all that lies behind.
    holder, key = random.choices(places, [1 if key in _GATES else 8 for _, key in places])[0]
    path, value = odd_path(random, yard.outside), holder[key]
    if random.random() < 0.15:
        del holder[key]
    elif isinstance(value, str) and key != "text" and random.random() < 0.5:
        holder[key] = random.choice(("", f"{value}/")) + path.encode(errors="replace").decode()
    elif isinstance(value, bytes) and random.random() < 0.7:
        holder[key] = os.fsencode(path)
    else:
        alike = [odd for odd in _ODD_VALUES if type(odd) is type(value)]
        holder[key] = random.choice(random.choice((alike, alike, _ODD_VALUES)))
    return msgspec.msgpack.encode(fields)


def _places(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])


def _stays_in(rig: Rig, body: bytes) -> bool:
    """Whether every host path that sandboxd would read in it is one of the lab's."""
    try:
        policy = getattr(decode_request(body), "policy", None)
    except Refused:
        return True
    if not policy:
        return True
    root = policy.attached.path if policy.attached else f"{rig.stack.storage}/{policy.workspace}"
    named = (root, *policy.read_only_folders, *(f"{root}/{p}" for p in policy.allow_subpaths))
    return all(paths.within(os.path.normpath(path), str(rig.lab.folder)) for path in named)


def _send(rig: Rig, findings: Findings, random: Random, body: bytes, case: str) -> None:
    header = struct.pack("!BI", frames.VERSION, len(body))
    whole = header + body
    broken = (cut(random, whole), damaged(random, header) + body, whole + b"more")
    sent = random.choice(broken) if random.random() < 0.1 else whole
    with _connect(rig) as connection:
        try:
            with suppress(BrokenPipeError):  # It may refuse the start of a long one.
                connection.sendall(sent)
            if sent != whole:
                connection.shutdown(socket.SHUT_WR)
            answer = _answer(connection)
        except (EOFError, OSError) as error:
            findings.count("closed")
            excused = sent != whole and not isinstance(error, TimeoutError)
            findings.expect(excused, f"{case}: {error!r}")
        else:
            findings.count(f"refused as {answer['code']}" if "code" in answer else "served")


def _ask(rig: Rig, request: Message) -> Any:
    with _connect(rig) as connection:
        frames.send(connection, request)
        return _answer(connection)


def _answer(connection: socket.socket) -> Any:
    """The first: what follows a frame is taken for another, and may be answered too."""
    with connection.makefile("rb") as stream:
        if not (first := stream.read(1)):
            raise EOFError
        if first == ACCEPTED:
            return {}
        return msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(4))))


def _connect(rig: Rig) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(60)
    connection.connect(rig.stack.env["PADDOCK_SOCKET"])
    return connection
