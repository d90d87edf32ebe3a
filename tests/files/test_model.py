"""The file routes against a dictionary."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.files import names
from tests.files.test_folders import listed
from tests.support.api import ok

FOLDER = None
# `a-b` sorts between `a` and `a/…`.
paths = st.lists(st.sampled_from(["a", "a-b", "é"]), min_size=1, max_size=3).map("/".join)
texts = st.text("xy\n", max_size=6)
writes = st.tuples(st.just("write"), paths, texts)
steps = st.one_of(
    writes,
    st.tuples(st.just("edit"), paths, texts),
    st.tuples(st.just("mkdir"), paths),
    st.tuples(st.just("delete"), paths, st.booleans()),
    st.tuples(st.just("move"), paths, paths, st.booleans()),
)


def parents(path):
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


class Model(dict):
    """Each method returns whether the step is allowed, and changes nothing if it is not."""

    def below(self, path):
        return [other for other in self if other.startswith(f"{path}/")]

    def is_file(self, path):
        return isinstance(self.get(path), str)

    def put(self, path, content):
        if any(map(self.is_file, parents(path))):
            return False
        self.update(dict.fromkeys(parents(path), FOLDER) | {path: content})
        return True

    def write(self, path, text):
        return (path not in self or self.is_file(path)) and self.put(path, text)

    def edit(self, path, text):
        once = self.is_file(path) and self[path].count("x") == 1
        return once and self.put(path, self[path].replace("x", text))

    def mkdir(self, path):
        return not self.is_file(path) and self.put(path, FOLDER)

    def delete(self, path, recursive):
        if path not in self or (self.below(path) and not recursive):
            return False
        for gone in [path, *self.below(path)]:
            del self[gone]
        return True

    def move(self, source, target, overwrite):
        if source == target:
            return source in self and overwrite
        if source not in self or source in parents(target):
            return False
        alike = self.is_file(source) == self.is_file(target) and not self.below(target)
        if (target in self and not (overwrite and alike)) or not self.put(target, self[source]):
            return False
        self.update({target + old.removeprefix(source): self[old] for old in self.below(source)})
        return self.delete(source, True)


REQUESTS = {
    "write": lambda ws, path, text: ws.put(f"files/{path}", json={"content": text}),
    "edit": lambda ws, path, text: ws.tool("file_edit", path=path, old_text="x", new_text=text),
    "mkdir": lambda ws, path: ws.post("mkdir", json={"path": path}),
    "delete": lambda ws, path, deep: ws.delete(f"files/{path}", params={"recursive": deep}),
    "move": lambda ws, a, b, over: ws.post("move", json={"from": a, "to": b, "overwrite": over}),
}


@pytest.mark.one_database
@settings(max_examples=20)
@given(st.lists(writes, min_size=4, max_size=6), st.lists(steps, min_size=15, max_size=30))
def test_any_steps_leave_what_the_model_holds(api, first, later):
    ws, model = api.workspace(allow_execute=False), Model()
    for name, *arguments in first + later:
        response = REQUESTS[name](ws, *arguments)
        allowed = getattr(model, name)(*arguments)
        assert response.status_code in ((200, 204) if allowed else (400, 404, 409)), response.text
        assert model == {
            str(path.relative_to(ws.root)): path.read_text() if path.is_file() else FOLDER
            for path in ws.root.rglob("*")
        }
    files = sorted(filter(model.is_file, model))
    assert listed(ws, "files", limit=2) == files
    assert listed(ws, "tree", limit=2) == sorted(path for path in model if "/" not in path)
    assert [ok(ws.get(f"files/{path}"))["content"] for path in files] == [model[p] for p in files]
    assert ok(ws.tool("grep_search", text="y"))["items"] == [
        {"path": path, "line": number, "text": line}
        for path in files
        for number, line in enumerate(model[path].split("\n"), 1)
        if "y" in line
    ]


@given(st.lists(st.sampled_from([b"e", b"9", b"2f", b"\xe9", b"\xc3", b"\xa9", b"\xef\xbf\xbd"])))
def test_every_name_has_a_spelling_of_its_own(pieces):
    name = os.fsdecode(b"".join(pieces)[:255])
    assert names.plain(names.shown(name).encode().decode()) == name
