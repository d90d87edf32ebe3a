import pytest

from tests.support.api import ok, refused


def test_a_command_returns_its_streams_and_exit_code(ws):
    result = ws.sh("echo out; echo err >&2; exit 3")
    assert result.pop("duration_ms") > 0
    assert result == {
        "status": "exited",
        "exit_code": 3,
        "stdout": "out\n",
        "stderr": "err\n",
        "stdout_truncated": False,
        "stderr_truncated": False,
    }


def test_execution_is_off_unless_enabled(api):
    ws = api.workspace(allow_execute=False)
    refused(ws.tool("shell_exec", command="touch ran"), 403, "execution_not_enabled")
    assert not (ws.root / "ran").exists()


def test_an_attached_folder_answers_at_its_host_path_too(api):
    ws = api.attach()
    ws.out(f"echo hi > {ws.root}/a")
    assert (ws.root / "a").read_text() == "hi\n"


@pytest.mark.one_database
def test_every_optional_argument_may_be_null(ws):
    job_id = ok(ws.tool("job_start", command="true"))["job_id"]
    needed = {"path": "a", "job_id": job_id}
    for tool in ok(ws.get("tools"))["items"]:
        schema = tool["input_schema"]
        (ws.root / "a").write_text("true")
        given = {name: needed.get(name, "true") for name in schema["required"]}
        given |= {"new_text": "false"} if "new_text" in given else {}
        ok(ws.tool(tool["name"], **dict.fromkeys(schema["properties"]) | given))
