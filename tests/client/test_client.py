"""The Python client against a real installation."""

import gzip
import io
import os
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import suppress

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.client import Client, PaddockError, errors
from app.client.results import CommandFailed, Exit, Output
from scripts.lab.processes import free_port

pytestmark = pytest.mark.one_database


def test_it_imports_nothing_of_the_server():
    code = "import sys, app.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("app.")} == {"client"}
    assert not {"flask", "sqlalchemy", "sandboxd", "scripts"}.intersection(loaded)


def test_workspaces(client, api):
    made = client.create_workspace("née", allow_execute=True)
    attached = client.attach(api.host_folder, mount_mode="ro")
    assert (made.info().label, attached.info().kind) == ("née", "attached")
    assert made.change(mount_mode="write_no_delete").mount_mode == "write_no_delete"
    attached.revoke()
    assert [info.workspace_id for info in client.workspaces()] == [made.id]


def test_files(remote):
    files = remote.files
    first = files.write("src/a.txt", "one\n")
    files.edit("src/a.txt", "one", "two")
    with pytest.raises(errors.PreconditionFailed):
        files.write("src/a.txt", "lost", if_match=first.etag)
    files.write("src/a.txt", "three\n", if_match=files.read("src/a.txt").etag)
    files.mkdir("lib")
    files.move("src/a.txt", "lib/b.txt")
    files.delete("src", recursive=True)
    assert [(entry.path, entry.type) for entry in files.list()] == [("lib", "directory")]
    assert [(match.path, match.line) for match in files.grep("three").items] == [("lib/b.txt", 1)]
    assert files.read("lib/b.txt", offset=1, length=2).content == "hr"
    assert files.stat("lib/b.txt").size == 6


@settings(max_examples=30)
@given(name=st.text("a #?%2F&+;=é数.", min_size=1, max_size=8).filter(lambda n: n.strip(".")))
def test_a_name_stays_a_name(remote, ws, name):
    remote.files.write(f"d/{name}", name)
    assert (ws.root / "d" / name).read_text() == remote.files.read(f"d/{name}").content == name


def test_dots_lead_to_no_other_route(remote, client):
    for path in ("..", "a/../.."):
        with pytest.raises(errors.Invalid):
            remote.files.delete(path)
    with pytest.raises(errors.NotFound):
        client.workspace("..").info()


def test_a_list_follows_its_pages(remote):
    remote.run("touch $(seq 1500)").check()
    assert len({entry.path for entry in remote.files.find()}) == 1500


def test_bytes_and_archives(remote):
    data, back, archive = bytes(range(256)) * 100, io.BytesIO(), io.BytesIO()
    remote.files.upload("out/x.bin", io.BytesIO(data))
    remote.files.upload("out/x.log", b"left out")
    remote.files.export_archive(archive, "out", exclude=["*.log"])
    with tarfile.open(fileobj=io.BytesIO(archive.getvalue())) as tar:
        assert tar.getnames() == ["x.bin"]
    assert remote.files.import_archive(archive.getvalue(), "in").entries == 1
    remote.files.download("in/x.bin", back)
    assert back.getvalue() == data


def test_an_upload_is_what_its_source_reads(remote, ws, tmp_path):
    (packed := tmp_path / "packed").write_bytes(gzip.compress(b"text" * 99))
    (plain := tmp_path / "plain").write_bytes(b"head" + b"text" * 99)
    reading, writing = os.pipe()
    os.write(writing, b"text" * 99)
    os.close(writing)
    with open(reading, "rb") as pipe, gzip.open(packed) as unpacked, plain.open("rb") as rest:
        rest.read(4)
        for name, source in {"pipe": pipe, "unpacked": unpacked, "rest": rest}.items():
            remote.files.upload(name, source)
            assert (ws.root / name).read_bytes() == b"text" * 99
    with subprocess.Popen(["tar", "-c", "plain"], cwd=tmp_path, stdout=subprocess.PIPE) as tar:
        assert remote.files.import_archive(tar.stdout, "in").entries == 1
    with pytest.raises(errors.TooLarge):
        remote.files.upload("large", io.BytesIO(bytes(30_000_000)))


def test_one_pattern_is_not_taken_letter_by_letter(remote):
    remote.run("touch .env e").check()
    remote.files.export_archive(archive := io.BytesIO(), exclude=".env")
    with tarfile.open(fileobj=io.BytesIO(archive.getvalue())) as tar:
        assert tar.getnames() == ["e"]


def test_any_route_takes_fields(remote):
    remote.files.write("a/b", "")
    remote.request("POST", "mkdir", path="a/c")
    assert remote.request("GET", "stat", path="a/c")["path"] == "a/c"
    assert len(remote.request("GET", "tree?path=a", limit=5)["items"]) == 2
    remote.request("DELETE", "files/a", recursive=True)
    assert remote.request("GET", "tree")["items"] == []


def test_commands(remote):
    assert remote.run("cat; echo $A", stdin="in ", env={"A": "env"}).check().stdout == "in env\n"
    assert remote.run_python("print(6 * 7)").stdout == "42\n"
    with pytest.raises(CommandFailed, match=r"exit code 3\.\nwhy") as raised:
        remote.run("echo why >&2; exit 3").check()
    assert raised.value.result.exit_code == 3


def test_snapshots(remote):
    remote.files.write("a", "before\n")
    taken = remote.snapshots.take("mine")
    remote.files.write("a", "after\n")
    assert taken in remote.snapshots.list()
    (change,) = remote.snapshots.changes(taken.snapshot_id)
    assert "+after" in change.diff
    assert remote.snapshots.restore(taken.snapshot_id).restored == 1
    assert remote.files.read("a").content == "before\n"


def test_a_session_streams_while_its_command_runs(remote):
    text = "x\n\n\u2028\x85\r数\n"
    with remote.open_session() as session:
        session.run("echo kept >/tmp/note").check()
        running = session.start("cat /tmp/note >&2; cat; exit 5")
        events = running.stream()
        assert next(events) == Output("stderr", "kept\n")
        assert running.state().status == "running"
        running.send(text, eof=True)
        assert list(events) == [Output("stdout", text), Exit("exited", 5)]
        assert running.wait().stdout == text
    assert [info.status for info in remote.sessions()] == ["ended"]


def test_a_stream_resumes_where_it_broke(api, remote):
    with remote.open_session() as session, socket.create_server(("127.0.0.1", 0)) as relay:
        running = session.start("echo one; read _; echo two")
        cut = []

        def carry():
            for _ in range(2):
                near, _ = relay.accept()
                with near, socket.create_connection(("127.0.0.1", api.base_url.port)) as far:
                    cut.append(far)
                    far.sendall(near.recv(65536))
                    with suppress(OSError):
                        while data := far.recv(65536):
                            near.sendall(data)

        threading.Thread(target=carry, daemon=True).start()
        with Client(f"http://127.0.0.1:{relay.getsockname()[1]}", api.key) as relayed:
            events = relayed.workspace(remote.id).session(session.id).command(running.id).stream()
            assert next(events) == Output("stdout", "one\n")
            cut[0].shutdown(socket.SHUT_RDWR)
            running.send("\n")
            assert list(events) == [Output("stdout", "two\n"), Exit("exited", 0)]
            cut[1].shutdown(socket.SHUT_RDWR)


def test_errors_have_types(api, remote):
    with pytest.raises(errors.NotFound):
        remote.files.read("absent")
    with pytest.raises(errors.Unauthorized):
        Client(api.stack.url, "wrong").workspace(remote.id).info()
    with pytest.raises(errors.Forbidden, match="workspace:execute") as raised:
        Client(api.stack.url, api.with_key("workspace:read").key).workspace(remote.id).run("true")
    assert (raised.value.status, raised.value.code) == (403, "missing_scope")
    with pytest.raises(errors.ConnectionFailed, match="running there") as raised:
        list(Client(f"http://127.0.0.1:{free_port()}", api.key).workspaces())
    assert isinstance(raised.value.__cause__, httpx.ConnectError)


@pytest.mark.parametrize(
    ("url", "key", "tenant"),
    [("localhost:1", "k", ""), ("http://a", "", ""), ("http://a", "é", ""), ("http://a", "k", "é")],
)
def test_a_faulty_setting_is_named(url, key, tenant):
    with pytest.raises(PaddockError, match="PADDOCK_"):
        Client(url, key, tenant_id=tenant)
