"""Sessions, in both backends."""

import base64
import itertools
import random

import pytest

from scripts.lab.processes import wait_for
from tests.support.api import Session, ok, refused
from tests.support.processes import running, unique_sleep

PTY = {"rows": 24, "cols": 80}


def test_files_and_servers_last_from_one_command_to_the_next(session):
    session.out("echo kept > /tmp/page; cd /tmp; python3 -m http.server -b 127.0.0.1 8000 & true")
    fetch = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8000/page').read())"
    retried = f'until python3 -c "{fetch}" 2>/dev/null; do sleep 0.1; done'
    # Twice: the server logs each request to the output of a command that has ended.
    assert session.out(retried) == session.out(retried) == "b'kept\\n'\n"
    assert session.ws.out("ls /tmp") == ""


def test_input_and_several_commands_at_once(session):
    first, second = session.start("cat"), session.start("read x; echo got $x; exit 4")
    first.send("input", text="é\n")
    assert first.text(until="é\n") == "é\n" and first.state()["status"] == "running"
    second.send("input", text="two\n")
    first.send("input", text="end", eof=True)
    assert (first.text(), second.text()) == ("é\nend", "got two\n")
    assert (second.state()["exit_code"], second.state()["stdout"]) == (4, "got two\n")
    refused(session.ws.post(f"{first.path}/input", json={"text": "late"}), 409)
    assert session.state()["command_ids"] == ["1", "2"]


def test_a_signal_reaches_one_commands_processes_only(session):
    doomed, spared = unique_sleep(), unique_sleep()
    target, _ = session.start(f"{doomed}; {doomed}"), session.start(spared)
    wait_for(lambda: running(doomed) and running(spared))
    target.send("signal", signal="SIGINT")
    *_, (_, name, data) = target.events()
    assert (name, data["exit_code"]) == ("exit", 130)
    assert session.sh("sleep 100", timeout=1)["status"] == "timeout"
    assert running(spared) and not running(doomed)
    refused(session.ws.post(f"{target.path}/signal", json={"signal": "SIGNOPE"}), 400)


def test_a_terminal_has_a_size_job_control_and_ctrl_c(session):
    shell = session.start("PS1='ready> ' sh -i", pty=PTY)
    assert "job control" not in shell.text(until="ready> ")
    shell.send("input", text="stty size\n")
    shell.text(until="24 80")
    shell.send("resize", rows=50, cols=132)
    sleep = unique_sleep()
    shell.send("input", text=f"stty size; /bin/{sleep}\n")
    shell.text(until="50 132")
    wait_for(lambda: running(f"/bin/{sleep}"))
    shell.send("input", text="\x1a")
    shell.text(until="Stopped")
    shell.send("input", text="echo resumed-$((1 + 1)); fg\n")
    shell.text(until="resumed-2")
    wait_for(lambda: shell.send("input", text="\x03") or not running(f"/bin/{sleep}"))
    shell.send("input", text="exit 7\n")
    shell.text()
    assert shell.state()["exit_code"] == 7


def test_the_python_prompt_and_vi(session):
    prompt = session.start("python3 -q", pty=PTY)
    prompt.text(until=">>> ")
    prompt.send("input", text="print('spin' + 'ning'); exec('while 1: pass')\n")
    prompt.text(until="spinning")
    prompt.send("input", text="\x03")
    prompt.text(until="KeyboardInterrupt\r\n>>> ")
    prompt.send("input", text="pass\n", eof=True)
    prompt.text()
    assert prompt.state()["exit_code"] == 0

    editor = session.start("vi notes", pty=PTY)
    editor.text(until="notes")
    editor.send("input", text="ityped\x1b")
    editor.text(until="typed")
    editor.send("input", text=":wq\r")
    editor.text()
    assert (session.root / "notes").read_text() == "typed\n"


def test_a_stream_resumes_anywhere_even_within_a_character(session):
    command = session.start(r"printf 'x\n\n\ny\303'; read _; printf '\251'; echo e >&2")
    first_id, _, first = next(command.events())
    command.send("input", text="\n")
    rest = list(command.events(after=first_id))
    assert first["text"] + rest[0][2]["text"] == "x\n\n\nyé"
    assert [name for _, name, _ in rest] == ["stdout", "stderr", "exit"]
    assert list(command.events(after=rest[0][0])) == rest[1:]
    assert list(command.events(after=rest[-1][0])) == []


def test_a_reader_that_lags_holds_up_nobody_and_is_told_of_the_gap(session):
    command = session.start("read _; head -c 30000000 /dev/zero | tr '\\0' x")
    with session.ws.api.stream("GET", f"{session.ws.url}/{command.path}/output"):
        command.send("input", text="\n")
        wait_for(lambda: command.state()["status"] == "exited")
    (_, name, gap), *events, _ = command.events()
    assert name == "gap"
    assert gap["bytes"] + sum(len(data["text"]) for *_, data in events) == 30_000_000


def test_a_lossless_command_waits_for_its_reader_but_not_past_its_timeout(session):
    flood = "head -c 9000000 /dev/zero | tr '\\0' x"
    patient, unread = (
        session.start(flood, lossless=True),
        session.start(flood, lossless=True, timeout=1),
    )
    wait_for(lambda: unread.state()["status"] == "timeout")
    assert patient.state()["status"] == "running"
    assert len(patient.text()) == 9_000_000


def test_a_session_survives_its_own_commands(session):
    session.out("touch /tmp/kept")
    for mishap in ("kill 0", "kill -9 -1", "kill -9 $$"):
        session.sh(mishap)
        assert session.out("ls /tmp") == "kept\n"


def test_closing_cancels_commands_and_ends_every_process(session):
    sleep = unique_sleep()
    session.out(f"setsid {sleep} &")
    command = session.start(f"echo started; {sleep}")
    events = command.events()
    assert next(events)[2] == {"text": "started\n"}
    ok(session.ws.delete(session.path), 204)
    assert not running(sleep)
    *_, (_, name, data) = events
    assert data["status"] == "cancelled" if name == "exit" else data["error"]
    assert session.state()["status"] == "ended"
    assert "closed" in refused(session.request("true"), 409, "session_ended")


def test_job_tools(box):
    sleep = unique_sleep()
    job = ok(box.tool("job_start", command=f"echo one > /tmp/f; echo up; {sleep}"))["job_id"]
    seen = wait_for(lambda: (o := ok(box.tool("job_output", job_id=job)))["stdout"] and o)
    assert (seen["status"], seen["stdout"]) == ("running", "up\n")
    assert ok(box.tool("job_output", job_id=job, after=seen["next"]))["stdout"] == ""
    other = ok(box.tool("job_start", command="cat; cat /tmp/f; seq 1000; exit 2"))["job_id"]
    done = ok(box.tool("job_output", job_id=other, wait=60, max_output_bytes=9))
    assert (done["exit_code"], done["stdout"], done["stdout_truncated"]) == (2, "999\n1000\n", True)
    assert ok(box.tool("job_stop", job_id=job))["status"] == "cancelled"
    assert not running(sleep)
    refused(box.tool("job_output", job_id="nonsense"), 404)
    (listed,) = ok(box.get("sessions"))["items"]
    ok(box.delete(f"sessions/{listed['session_id']}"), 204)


@pytest.mark.parametrize("isolation", ["native"])
def test_dlp_masks_output_and_allows_no_terminal(tenant):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    session = Session(tenant.workspace(dlp_mode="deny"))
    for runner in (session, session.ws):
        result = runner.sh(f"echo before; echo token {secret}; echo after")
        assert result["stdout"] == "before\n[masked by DLP: secret.credential]\nafter\n"
        assert result["sensitivity"][0]["class"] == "secret.credential"
    split = session.start(f"printf {secret[:12]}; sleep 0.2; echo {secret[12:]}")
    for after in (0, 12):
        assert secret[14:] not in str(list(split.events(after)))
    body = "\n".join(base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(25))
    marker = "-----{} RSA PRIVATE" + " KEY-----"
    (session.root / "key").write_text(f"{marker.format('BEGIN')}\n{body}\n{marker.format('END')}\n")
    for runner, limit in itertools.product((session, session.ws), (40, 70, 300, 600)):
        cut = runner.out(f"echo {secret}; printf %0500d 0; echo {secret}", max_output_bytes=limit)
        assert secret[:12] not in cut and secret[-12:] not in cut
        cut = runner.out("seq 1000; cat key", max_output_bytes=limit)
        assert not any(line[:20] in cut or line[-20:] in cut for line in body.splitlines())
    refused(session.request("sh", pty=PTY), 403, "dlp_denied")
