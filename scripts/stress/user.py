"""One client with a workspace of its own, who knows what every answer must be."""

import io
import json
import random
import tarfile
from collections.abc import Callable
from typing import Any

from scripts.lab.model import calls
from scripts.stress.caller import Failed
from scripts.stress.rig import Rig

_FILES = [f"kept/{number}.txt" for number in range(6)]
_SIZES = (1, 1, 30, 100, 5000)


class Wrong(Exception):
    """An answer that came, and is not the right one."""


def _same(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Wrong(f"{what}: got {str(got)[:200]}, wanted {str(wanted)[:200]}")


class User:
    def __init__(self, rig: Rig, key: str, seed: int, container: bool = False) -> None:
        self.rig, self.api, self.random = rig, rig.caller(key), random.Random(seed)
        self.url = self._attach_for_containers() if container else self.api.new_workspace()
        self.foreign_url = self.url
        self.id = self.url.rpartition("/")[2]
        self.name = self._mark()
        self._call("PUT", "files/name", content=self.name)
        config = {"workspace_id": self.id, "auto_approve": True}
        self.agent = self.api.call("POST", "/v1/agents", name="stress", config=config)["agent_id"]
        # What each may be: one thing once a change is acknowledged, more after one that was not.
        self.files: dict[str, set[bytes | None]] = {path: {None} for path in _FILES}
        self.keys: dict[str, set[int]] = {}
        self.runs: dict[str, str] = {}

    def operations(self) -> dict[Callable[[], None], int]:
        """With how often each is chosen."""
        common = dict.fromkeys([self.write, self.read, self.command], 12)
        usual = dict.fromkeys([self.upload, self.delete, self.search, self.mcp, self.trespass], 4)
        rare = [self.session, self.git, self.snapshot, self.archive, self.key, self.answer]
        return common | usual | dict.fromkeys([*rare, self.run], 1)

    def choose(self) -> Callable[[], None]:
        weights = self.operations()
        return self.random.choices(list(weights), list(weights.values()))[0]

    def write(self) -> None:
        text = self._mark() * self.random.choice(_SIZES)
        self._change(text.encode(), lambda path: self._call("PUT", f"files/{path}", content=text))

    def upload(self) -> None:
        data = self._mark().encode() * self.random.choice(_SIZES)
        self._change(data, lambda path: self.api.raw("PUT", f"{self.url}/artifacts/{path}", data))

    def delete(self) -> None:
        self._change(None, lambda path: self._unless_missing("DELETE", f"files/{path}"))

    def read(self, path: str = "") -> None:
        path = path or self.random.choice(_FILES)
        found = self._unless_missing("GET", f"artifacts/{path}")
        if found not in self.files[path]:
            raise Wrong(f"{path} is lost, torn or another's: {found and found[:80]!r}")

    def command(self) -> None:
        mark = self._mark()
        result = self._call("POST", "tools/shell_exec", command="cat name -", stdin=mark)
        _same(f"a command ({result['status']})", result["stdout"], self.name + mark)

    def search(self) -> None:
        found = self._call("POST", "tools/grep_search", text=self.name, glob="name")["items"]
        _same("a search", [item["text"] for item in found], [self.name])
        _same("a list", [i["path"] for i in self._call("GET", "files?q=name")["items"]], ["name"])

    def mcp(self) -> None:
        mark, params = self._mark(), {"name": "file_read", "arguments": {"path": "name"}}
        reply = self._call(
            "POST", "mcp", jsonrpc="2.0", id=mark, method="tools/call", params=params
        )
        if reply["result"].get("isError"):  # The tool's way to say 503.
            raise Failed(503, "MCP", reply)
        _same("MCP", (reply["id"], self.name in json.dumps(reply)), (mark, True))

    def trespass(self) -> None:
        if self.foreign_url != self.url:
            found = self._unless_missing("GET", "files/name", self.foreign_url)
            _same("another tenant's file", found, None)

    def session(self) -> None:
        mark, session = self._mark(), f"sessions/{self._call('POST', 'sessions')['session_id']}"
        script = 'sleep 600 & read -r line; echo "$line" >/tmp/line; echo "$line"'
        started = self._call("POST", f"{session}/commands", command=script, wait=False)
        command = f"{session}/commands/{started['command_id']}"
        self._call("POST", f"{command}/input", text=f"{mark}\n")
        events = self.api.raw("GET", f"{self.url}/{command}/output").decode()
        if '"exited"' not in events:
            raise Failed(503, "a stream", events)
        _same("a stream", mark in events, True)
        result = self._call("POST", f"{session}/commands", command="cat /tmp/line")
        _same(f"a session ({result['status']})", result["stdout"], f"{mark}\n")
        self._call("DELETE", session)

    def git(self) -> None:
        mark = self._mark()
        self._call("POST", "git/init")
        self._call("PUT", "files/tracked", content=mark)
        self._call("POST", "git/stage", paths=["tracked"])
        self._call("POST", "git/commit", message=mark)
        _same("a commit", self._call("GET", "git/log?limit=1")["items"][0]["subject"], mark)

    def snapshot(self) -> None:
        mark = self._mark()
        self._call("PUT", "files/undone", content=mark)
        taken = self._call("POST", "snapshots", label=mark)["snapshot_id"]
        self._call("PUT", "files/undone", content="spoilt")
        self._call("POST", f"snapshots/{taken}/restore", paths=["undone"])
        _same("a restore", self._call("GET", "files/undone")["content"], mark)

    def archive(self) -> None:
        mark = self._mark()
        self._call("PUT", "files/out/packed", content=mark)
        packed = self.api.raw("GET", f"{self.url}/archive?path=out&format=tar")
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            _same("an export", tar.getnames(), ["packed"])
        self.api.raw("PUT", f"{self.url}/archive?path={mark}", packed)
        _same("an import", self._call("GET", f"files/{mark}/packed")["content"], mark)
        self._call("DELETE", f"files/{mark}?recursive=true")

    def key(self) -> None:
        made = self.api.call("POST", "/v1/keys", label="stress", scopes=["workspace:read"])
        self.keys[made["key"]] = {200}
        if len(self.keys) == 1:  # Few, since each later try of it is a failed sign-in.
            self.keys[made["key"]] = {200, 401, 429}
            self.api.call("DELETE", f"/v1/keys/{made['key_id']}")
            self.keys[made["key"]] = {401, 429}

    def answer(self) -> None:
        script = self.rig.model.script(lambda request: str(self.name in json.dumps(request)))
        context = [{"type": "file", "reference": "name"}]
        asked = {"query": script.prompt, "workspace_id": self.id, "explicit_context": context}
        _same("an answer", self.api.call("POST", "/v1/answer", **asked)["answer"], "True")

    def run(self) -> None:
        mark = self._mark()
        script = self.rig.model.script(calls("shell_exec", command=f"echo {mark} >>ran"), mark)
        started = self.api.call("POST", f"/v1/agents/{self.agent}/runs", input=script.prompt)
        self.runs[started["run_id"]] = mark

    def end_sessions(self) -> None:
        """Those that a failure left open."""
        for session in self._call("GET", "sessions")["items"]:
            if session["status"] == "running":
                self._call("DELETE", f"sessions/{session['session_id']}")

    def ended_runs(self) -> list[Any] | None:
        """None while any goes on."""
        runs = [self.api.call("GET", f"/v1/runs/{run_id}") for run_id in self.runs]
        return None if any(run["status"] in ("queued", "running") for run in runs) else runs

    def verify(self) -> None:
        """All that was ever acknowledged still holds."""
        for path in _FILES:
            self.read(path)
        for key, statuses in self.keys.items():
            if (status := self.api.status("GET", self.url, key=key)) not in statuses:
                raise Wrong(f"a key answers {status}, not one of {statuses}")
        ran = (self._unless_missing("GET", "artifacts/ran") or b"").decode().split()
        _same("the commands of runs, once each", len(ran), len(set(ran)))

    def _attach_for_containers(self) -> str:
        (folder := self.rig.lab.new_path("host")).mkdir()
        return self.rig.attach(self.api, folder, isolation="container")

    def _change(self, content: bytes | None, send: Callable[[str], object]) -> None:
        path = self.random.choice(_FILES)
        self.files[path].add(content)
        try:
            send(path)
        except Failed as failure:
            if failure.status == 507:  # This promises that the old content is intact.
                self.files[path] -= {content} - {None}
            raise
        self.files[path] = {content}

    def _unless_missing(self, method: str, path: str, url: str = "") -> bytes | None:
        try:
            return self.api.raw(method, f"{url or self.url}/{path}")
        except Failed as failure:
            if failure.status != 404:
                raise
            return None

    def _call(self, method: str, path: str, /, **body: Any) -> Any:
        return self.api.call(method, f"{self.url}/{path}", **body)

    def _mark(self) -> str:
        return self.random.randbytes(16).hex()
