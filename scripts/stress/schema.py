"""Schemathesis against /openapi.json, with the ids of things that exist."""

import json
import re
import subprocess
import sys

from scripts.lab.lab import Database, Lab
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig
from scripts.stress.user import User

_CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
_ADMIN = "/v1/m/sessions/workspaces/{workspace_id}"
# These would take away what the other operations need, so they get a workspace of their own.
_SPOILERS = [f"DELETE {_ADMIN}", f"PATCH {_ADMIN}"]


def logging_rig(lab: Lab, database: Database) -> Rig:
    """Schemathesis also tries each operation with a wrong key."""
    return Rig(lab, database, PADDOCK_LOG_LEVEL="info", PADDOCK_FAILED_SIGN_INS="100000")


def run(rig: Rig, examples: int, seed: int, phases: str = "examples,coverage,fuzzing") -> Findings:
    findings = Findings()
    user = User(rig, rig.caller().key, seed)
    folder = rig.lab.new_path("schemathesis")
    folder.mkdir()
    (folder / "schemathesis.toml").write_text(_configuration(user))
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{rig.stack.url}/openapi.json"),
        *(f"--header=Authorization: Bearer {user.api.key}", f"--checks={','.join(_CHECKS)}"),
        *(f"--max-examples={examples}", f"--seed={seed}", f"--phases={phases}"),
        *("--suppress-health-check=all", "--no-color", "--no-shrink", "--request-timeout=150"),
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    findings.figures["cases"] = re.findall(r"\d+ generated.*", done.stdout)
    if done.returncode:
        print(done.stdout, done.stderr)
        findings.fault("Schemathesis failed. Its report is above.")
    findings.expect(user.api.status("GET", user.url) == 200, "The run cut its own access short.")
    for status in re.findall(r'"status": ?(\d+)', rig.stack.log.read_text()):
        findings.count(f"answered with {status}")
    rig.check_log(findings)
    return findings


def _configuration(user: User) -> str:
    api, url = user.api, user.url
    user.git()
    user.run()
    session = api.call("POST", f"{url}/sessions")["session_id"]
    command = api.call("POST", f"{url}/sessions/{session}/commands", command="echo")
    known = {
        "workspace_id": user.id,
        "session_id": session,
        "command_id": command["command_id"],
        "snapshot_id": api.call("POST", f"{url}/snapshots")["snapshot_id"],
        "key_id": api.call("POST", "/v1/keys", label="spare", scopes=["*"])["key_id"],
        "agent_id": user.agent,
        "run_id": next(iter(user.runs)),
    }
    lines = ["[parameters]", *(f'"{name}" = "{value}"' for name, value in known.items())]
    spare = api.new_workspace().rpartition("/")[2]
    for operation in _SPOILERS:
        lines += ["[[operations]]", f"include-name = {json.dumps(operation)}"]
        lines += [f'parameters = {{ workspace_id = "{spare}" }}']
    # The scripted model refuses a query that has no script, and 502 is the right answer to that.
    lines += ["[[operations]]", 'include-path-regex = "/v1/answer$"']
    lines += ['checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "502"]']
    return "\n".join(lines)
