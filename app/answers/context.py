"""What the model is shown of a workspace, within a budget, and the list of where it came from."""

from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import Any

from app.answers import plans
from app.auth.caller import Scope
from app.dlp import service as dlp
from app.errors import Forbidden, InvalidPath, NotFound, TooLarge
from app.files import names, search
from app.files import service as files
from app.files.walk import Walk
from app.workspaces.workspace import Workspace

MAX_FOLDER_FILES = 200
MAX_MATCHES = 50
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_FRAME = 50  # characters around a source, besides its name


@dataclass
class Context:
    workspace: Workspace
    room: int  # characters
    parts: list[str] = field(default_factory=list)
    sources: list[dict[str, Any]] = field(default_factory=list)
    _files: dict[str, dict[str, Any]] = field(default_factory=dict)  # those sent, by path

    def gather(self, wanted: list[dict[str, str]]) -> None:
        self.workspace.caller.require(Scope.READ)
        # Named files come first, so that a wide source cannot crowd them out.
        order = ["plan", "file", "codebase", "folder"]
        distinct = dict.fromkeys((item["type"], item["reference"]) for item in wanted)
        for kind, reference in sorted(distinct, key=lambda pair: order.index(pair[0])):
            if kind == "folder":
                found = self._folder(reference)
            elif kind == "codebase":
                found = self._matches(reference)
            else:
                found = self._file(plans.path(reference) if kind == "plan" else reference)
            self.sources.append({"type": kind, "reference": reference} | found)

    def _file(self, path: str) -> dict[str, Any]:
        most = max(min(self.room - len(path) - _FRAME, self.workspace.max_read_bytes), 0)
        content = files.read(self.workspace, path, length=most)
        if sent := self._files.get(content.path):
            return sent
        if b"\0" in content.data or content.data.startswith(_UTF16_MARKS):
            raise InvalidPath(
                f"`{content.path}` is binary or UTF-16. Context must be text in UTF-8.", "not_text"
            )
        cut = len(content.data) < content.size
        self._add(content.path, content.text.removeprefix("\ufeff"), cut)
        entry = {"path": content.path, "truncated": cut, **dlp.labels(content.sensitivity)}
        self._files[content.path] = entry
        return entry

    def _folder(self, given: str) -> dict[str, Any]:
        start = names.browsable(self.workspace, given)
        with self.workspace.open_root() as root:
            walk = Walk(self.workspace, root, start, regular_only=True).bounded()
            every = (names.shown(run.prefix + name) for run in walk.runs() for name in run.names)
            paths = list(islice(every, MAX_FOLDER_FILES + 1))
            every.close()
        taken, left_out = [], []
        for path in paths[:MAX_FOLDER_FILES]:
            if self.room <= len(path) + _FRAME:
                break
            try:
                taken.append(self._file(path))
            except (Forbidden, InvalidPath, NotFound, TooLarge) as error:
                left_out.append({"path": path, "code": error.code})
        cut = len(taken) + len(left_out) < len(paths) or any(file["truncated"] for file in taken)
        found = {"path": names.shown(start), "files": taken, "left_out": left_out}
        return found | walk.account() | {"truncated": cut or walk.stopped}

    def _matches(self, text: str) -> dict[str, Any]:
        found = search.grep(self.workspace, text, ignore_case=True, limit=MAX_MATCHES)
        name, lines, taken = f"lines that hold: {text}", [], []
        room = self.room - len(name) - _FRAME
        for match in found.pop("items"):
            line = "{path}:{line}: {text}".format_map(match)
            if (room := room - len(line) - 1) < 0:
                found["truncated"] = True
                break
            lines.append(line)
            taken.append({"path": match["path"], "line": match["line"]})
        self._add(name, "\n".join(lines), found["truncated"])
        return found | {"matches": taken}

    def _add(self, name: str, text: str, cut: bool) -> None:
        if text or not cut:
            mark = ' truncated="true"' if cut else ""
            self.parts.append(f'<source name="{escape(name)}"{mark}>\n{text}\n</source>')
            self.room -= len(self.parts[-1])
