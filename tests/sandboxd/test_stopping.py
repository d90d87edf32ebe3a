import os
import signal

from sandboxd.linux.libc import libc


def test_sandboxd_stops_whichever_thread_gets_the_signal(daemon):
    sandboxd = daemon()
    assert sandboxd.run("true")["exit_code"] == 0
    pid = sandboxd.process.pid
    sweeper = sorted(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda tid: tid == pid)[0]
    assert libc.tgkill(pid, sweeper, signal.SIGTERM) == 0
    assert sandboxd.process.wait(20) == 0
