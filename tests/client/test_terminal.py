"""`paddock exec` and `paddock shell`."""

import fcntl
import os
import select
import signal
import socket
import socketserver
import subprocess
import termios
import threading

import pytest

from sandboxd.backends.cell import readable
from scripts.lab.processes import wait_for
from scripts.lab.stack import PADDOCK, clean_environment

pytestmark = pytest.mark.one_database

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.fixture
def paddock(settings):
    started = []

    def start(*arguments, **options):
        env = clean_environment() | settings
        started.append(subprocess.Popen([*PADDOCK, *arguments], env=env, **PIPES | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def ending(process, given=b""):
    return (*process.communicate(given, timeout=60), process.returncode)


def test_exec_carries_input_both_outputs_and_the_code(paddock, remote):
    text = "数据\n".encode() * 30_000
    process = paddock("exec", "-e", "A=b c", 'cat; echo "$A" >&2; exit 7')
    assert ending(process, text) == (text, b"b c\n", 7)
    assert [info.status for info in remote.sessions()] == ["ended"]


def test_exec_loses_none_of_a_flood(paddock):
    output, said, code = ending(paddock("exec", "seq", "3000000"))
    assert (output.count(b"\n"), said, code) == (3_000_000, b"", 0)


def test_several_arguments_pass_as_they_are(paddock, ws):
    (ws.root / "sub").mkdir()
    process = paddock("exec", "-nC", "sub", "sh", "-c", 'echo "$PWD $1"', "-", "$HOME; *")
    assert ending(process) == (b"/workspace/sub $HOME; *\n", b"", 0)


def test_ctrl_c_reaches_the_command(paddock):
    process = paddock("exec", "trap 'echo bye; exit 3' INT; echo up; while :; do sleep 0.05; done")
    assert process.stdout.readline() == b"up\n"
    process.send_signal(signal.SIGINT)
    assert ending(process) == (b"bye\n", b"", 3)


def test_a_reader_that_leaves_ends_the_session(paddock, remote):
    process = paddock("exec", "while :; do echo more; sleep 0.05; done")
    assert process.stdout.readline() == b"more\n"
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, b"")
    assert [info.status for info in remote.sessions()] == ["ended"]


@pytest.mark.parametrize(
    ("arguments", "given", "message", "code"),
    [
        (("exec", "--timeout=1", "sleep 60"), b"", b"out of time", 124),
        (("exec", "-w", "absent", "true"), b"", b"workspace", 125),
        (("exec", "cat"), b"\xff\xfe", b"not UTF-8", 125),
        (("shell",), b"", b"needs a terminal", 125),
    ],
)
def test_its_own_failures_have_their_own_codes(paddock, arguments, given, message, code):
    _, said, returned = ending(paddock(*arguments), given)
    assert message in said and returned == code


def test_input_that_was_closed_by_nohup_is_empty(paddock):
    with open(os.devnull, "wb") as unreadable:
        process = paddock("exec", "cat; echo done", stdin=unreadable)
    assert ending(process, None) == (b"done\n", b"", 0)


def test_output_that_finds_no_room_is_a_failure(paddock):
    with open("/dev/full", "wb") as full:
        _, said, code = ending(paddock("exec", "echo lost", stdout=full))
    assert (said.count(b"\n"), code) == (1, 125) and b"No space" in said


def test_input_that_is_lost_on_the_way_ends_the_command(paddock, settings, api):
    class DroppingInput(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", api.base_url.port)) as far:
                other = {self.request: far, far: self.request}
                while ready := select.select(other, [], [])[0]:
                    if not (data := ready[0].recv(65536)) or b"/input " in data:
                        return
                    other[ready[0]].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), DroppingInput) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        settings["PADDOCK_URL"] = f"http://127.0.0.1:{relay.server_address[1]}"
        output, said, code = ending(paddock("exec", "--timeout=20", "wc -c"), b"text")
        relay.shutdown()
    assert (output, code) == (b"", 125) and b"input broke off" in said


def test_shell(paddock, ws):
    master, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (30, 100))
    before = termios.tcgetattr(terminal)
    process = paddock(
        "shell",
        **dict.fromkeys(PIPES, terminal),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )

    def see(expected, after=""):
        os.write(master, after.encode())
        screen = b""
        while expected.encode() not in screen:
            assert readable(master, 60), screen
            screen += os.read(master, 4096)

    see("30 100", after="stty size\n")
    termios.tcsetwinsize(terminal, (40, 120))
    see("wide", after="until stty size | grep -q 120; do sleep 0.05; done; echo wi''de\n")
    see("asleep", after="sh -c 'echo as\"\"leep; exec sleep 99'\n")
    see("^C", after="\x03")
    os.write(master, "touch é; exit 4\n".encode())
    assert wait_for(process.poll) == 4
    assert (ws.root / "é").exists() and termios.tcgetattr(terminal) == before
