import json
import textwrap
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.dlp.output import LONGEST_HELD
from app.dlp.rules import REACH
from app.dlp.service import OutputFilter
from scripts.bench.dlp_samples import Samples

TOKEN, KEY = Samples().tokens()["OpenAI"], Samples().pem()
MASK = "[masked by DLP: secret.credential]"


def filtered(pieces, mode="deny"):
    stream = OutputFilter(SimpleNamespace(dlp_mode=mode))
    return "".join(map(stream.feed, pieces)) + stream.flush(), stream.sensitivity


def cut(text, places):
    return [text[a:b] for a, b in pairwise([0, *sorted(places), None])]


@given(st.lists(st.integers(0, 1300), max_size=12))
def test_where_the_pieces_end_makes_no_difference(places):
    text = f"héllo\r\nkey {TOKEN}\r\n\n{KEY}ada@example.org\n50%\rlast {TOKEN}"
    masked, found = filtered(cut(text, places))
    key = f"{MASK}\n" * KEY.count("\n")
    assert masked == f"héllo\r\n{MASK}\r\n\n{key}ada@example.org\n50%\r{MASK}"
    assert {item["rule"]: item["count"] for item in found} == {
        "email": 1,
        "openai_key": 2,
        "private_key": 1,
    }
    assert filtered(cut(text, places), "label") == (text, found)
    assert filtered(cut(text, places), "off") == (text, None)


@given(st.lists(st.text("ab é😀\r\n\t=:-", max_size=20)))
def test_harmless_output_is_unchanged(pieces):
    assert filtered(pieces) == ("".join(pieces), [])


@pytest.mark.parametrize(
    "text",
    [
        textwrap.indent(KEY, "+"),
        textwrap.indent(KEY, "2027-01-02 10:00:00 INFO keys/id_rsa:7:"),
        KEY.replace("\n", "\r\n"),
        json.dumps({"key": KEY}) + "\n",
        "".join(f'    "{line}\\n"\n' for line in KEY.splitlines()),
        Samples().pem(headers="Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n"),
        KEY[300:],
    ],
    ids=["diff", "log", "crlf", "json", "code", "encrypted", "tail"],
)
def test_no_line_of_a_private_key_gets_out(text):
    masked, _ = filtered([f"before\n\n{text}after\n"])
    assert not [line for line in KEY.splitlines()[1:-1] if line[-12:] in masked]
    assert masked.startswith("before\n") and masked.endswith("\nafter\n")


def test_output_goes_on_after_half_a_key_or_a_mere_marker():
    half, marker = "".join(KEY.splitlines(True)[:3]), KEY.splitlines()[0]
    after = "3 tests passed\nall done\n"
    assert filtered([half, after])[0] == f"{MASK}\n" * 3 + after
    code = f'if line == "{marker}":\n    return True\n'
    assert filtered([code]) == (code, [])


def test_colours_and_nul_bytes():
    assert filtered([f"\x1b[01;31m\x1b[K{TOKEN}\x1b[m\n"])[0] == f"{MASK}\n"
    assert filtered(["a\nb\0c\0\nd"])[0] == "a\n[masked by DLP: binary]\nd"


def test_an_endless_line_is_not_held():
    stream, passed = OutputFilter(SimpleNamespace(dlp_mode="deny")), 0
    for count in range(1, 200):
        passed += len(stream.feed("é " * 5000))
        assert count * 10_000 - passed <= LONGEST_HELD


@given(st.integers(-REACH - 200, 200))
def test_a_long_line_is_masked_from_its_secret_to_its_end(shift):
    text = " " * (LONGEST_HELD + shift) + TOKEN + " tail" * 40_000 + "\nnext\n"
    masked, _ = filtered(cut(text, range(LONGEST_HELD + 1, len(text), 30_000)))
    assert masked.lstrip(" ") == f"{MASK}\nnext\n"
