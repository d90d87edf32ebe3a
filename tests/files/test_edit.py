import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from app.files.replacing import Text
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

SOURCE = """\
def add(first, second):
    total = first + second
    return total


def multiply(first, second):
    product = first * second
    return product
"""


def edit(ws, before, old, new, **options):
    (ws.root / "a").write_bytes(before)
    response = ws.tool("file_edit", path="a", old_text=old, new_text=new, **options)
    assert response.is_success or (ws.root / "a").read_bytes() == before
    return response


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "b", "x\ny", b"a\r\nx\r\ny\r\n"),
        (b"a\nb\nc", "a\r\nb", "x\r\ny", b"x\ny\nc"),
        (b"a\rb\rc\r", "a\nb", "x\ny", b"x\ry\rc\r"),
        (b"a\nb\r\nc\r\nd\n", "b\nc", "x\ny\nz", b"a\nx\r\ny\r\nz\r\nd\n"),
        (b"a", "a", "x\r\ny", b"x\r\ny"),
        (b"caf\xe9\nold\n\xff", "old", "new", b"caf\xe9\nnew\n\xff"),
        (b"\xef\xbb\xbfold\r\nrest", "old", "né", b"\xef\xbb\xbfn\xc3\xa9\r\nrest"),
        (b"a.*b axb", "a.*b", r"\1$&", rb"\1$& axb"),
    ],
)
def test_only_the_match_changes(ws, before, old, new, after):
    assert ok(edit(ws, before, old, new))["replacements"] == 1
    assert (ws.root / "a").read_bytes() == after


def test_an_edited_script_still_runs(ws):
    ws.out("printf '#!/bin/sh\\necho old\\n' > run; chmod 755 run")
    ok(ws.tool("file_edit", path="run", old_text="old", new_text="new"))
    assert ws.out("./run") == "new\n"


def test_several_matches_are_named_by_line_or_all_replaced(ws):
    message = refused(edit(ws, SOURCE.encode(), "first, second", "a, b"), 409, "several_matches")
    assert "2 places" in message and "line 1, 6" in message
    refused(edit(ws, b"aaa", "aa", "b"), 409, "several_matches")
    done = ok(edit(ws, SOURCE.encode(), "first, second", "a, b", replace_all=True))
    assert done["replacements"] == 2
    assert (ws.root / "a").read_text() == SOURCE.replace("first, second", "a, b")


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("\tproduct = first * second\n\treturn product", "line 7 and differs only in white space"),
        (
            "def multiply(first, second):\n    product = a * b\n",
            "line 6 and first differs at line 7",
        ),
        ("def multipy(", "starts at line 6"),
        ("return totl", "starts at line 3"),
    ],
)
def test_a_failed_edit_shows_the_nearest_match(ws, old, said):
    message = refused(edit(ws, SOURCE.replace("\n", "\r\n").encode(), old, ""), 409, "no_match")
    assert said in message
    shown = message.partition(":\n")[2]
    ok(ws.tool("file_edit", path="a", old_text=shown, new_text=""))


def test_a_key_that_cannot_read_is_shown_no_text(ws):
    writer = ws.through(ws.api.with_key("workspace:write"))
    assert "total" in refused(edit(ws, SOURCE.encode(), "return totl", ""), 409)
    assert "total" not in refused(edit(writer, SOURCE.encode(), "return totl", ""), 409)


def test_another_encoding_is_named_as_the_cause(ws):
    assert "UTF-16" in refused(edit(ws, "old".encode("utf-16"), "old", "new"), 409, "no_match")
    assert "Latin-1" in refused(edit(ws, b"caf\xe9", "café", "tea"), 409, "no_match")
    refused(edit(ws, b"caf\xe9 old", "old", "thé"), 409, "not_utf8")


def test_an_edit_cannot_outgrow_the_limit(ws):
    refused(edit(ws, b"a" * 900_000, "a", "b" * 900_000, replace_all=True), 413)
    refused(edit(ws, b"a", "", "b"), 400)


def pieces(*alphabet, **size):
    return st.lists(st.sampled_from(alphabet), **size).map(b"".join)


@given(
    pieces(b"a", b"b", b"\xe9", b"\n", b"\r\n", min_size=5),
    pieces(b"a", b"b", b"\n", min_size=1, max_size=3),
    pieces(b"x", b"\n", max_size=3),
)
def test_replacing_agrees_with_a_regular_expression(data, old, new):
    assume(b"\n" in data)
    ends = list(re.finditer(rb"\r?\n", data))

    def spelled(match):
        end = next((end for end in ends if end.end() > match.start()), ends[-1])
        return new.replace(b"\n", end[0])

    assert Text(data).replaced(old, new) == re.sub(old.replace(b"\n", rb"\r?\n"), spelled, data)
