import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.dlp import scanner
from app.dlp import service as dlp
from app.errors import Forbidden
from scripts.bench.dlp_accuracy import classes
from scripts.bench.dlp_samples import Samples

OFF, LABEL, DENY = (SimpleNamespace(dlp_mode=mode) for mode in ("off", "label", "deny"))
TOKEN = Samples().tokens()["GitHub"].encode()
# docs/dlp.md lists these as not found.
NO_SHAPE = {".pgpass", "password in prose", "US bank account", "passport number", "postal address"}


def test_the_samples_are_found_in_every_setting():
    missed = {name for kind, name, text in Samples().sensitive() if kind not in classes(text)}
    assert missed == NO_SHAPE


def test_look_alikes_pass():
    assert [text for text in Samples().harmless() if classes(text) - {"pii.contact"}] == []


def test_ordinary_code_stays_readable():
    library = Path(sysconfig.get_path("stdlib"))
    files = [*library.glob("*.py"), *library.glob("http/*.py"), *library.glob("urllib/*.py")]
    files += Path("app").rglob("*.py")
    assert len(files) > 200
    assert [file for file in files if dlp.withheld(DENY, file.read_bytes())] == []


def test_each_mode():
    data = b"ada@example.org, bob@example.org " + TOKEN
    assert dlp.screen(OFF, data) is None
    assert dlp.screen(LABEL, data) == [
        {"class": "pii.contact", "rule": "email", "count": 2},
        {"class": "secret.credential", "rule": "github_token", "count": 1},
    ]
    with pytest.raises(Forbidden, match=r"secret\.credential") as refusal:
        dlp.screen(DENY, data)
    assert refusal.value.code == "dlp_denied"
    assert TOKEN[4:12].decode() not in str(refusal.value.body())
    assert dlp.screen(DENY, b"ada@example.org")[0]["class"] == "pii.contact"
    assert [dlp.withheld(mode, data) for mode in (OFF, LABEL, DENY)] == [False, False, True]


def test_binary_means_a_nul_anywhere():
    assert not dlp.withheld(DENY, "café".encode("latin-1"))
    assert dlp.screen(LABEL, b"a" * 100_000 + b"\0\0") == [
        {"class": "binary", "rule": "nul_byte", "count": 1}
    ]
    with pytest.raises(Forbidden, match="UTF-16"):
        dlp.screen(DENY, TOKEN.decode().encode("utf-16"))


@given(st.integers(1, 2), st.integers(-90, 5) | st.integers(930, 1030), st.integers(0, 2000))
def test_a_value_counts_once_wherever_a_block_ends(blocks, shift, after):
    values = b" ".join([TOKEN, Samples().card().encode(), b"ada.lovelace@example.org"])
    data = b" " * (blocks * scanner.BLOCK + shift) + values + b" " * after
    assert [item["count"] for item in dlp.screen(LABEL, data)] == [1, 1, 1]


def test_a_file_is_judged_whole_and_stays_where_it_was(tmp_path):
    (tmp_path / "log").write_bytes(b"fine\n" * 500_000 + TOKEN)
    with (tmp_path / "log").open("rb") as file:
        assert dlp.screen_file(LABEL, file.fileno())[0]["rule"] == "github_token"
        assert dlp.withheld(DENY, file.fileno())
        assert file.read(4) == b"fine"


def test_a_count_that_stops_says_so_and_hides_nothing_else():
    emails, token = dlp.screen(LABEL, b"a@example.org\n" * 5000 + TOKEN)
    assert (emails["count"], emails["capped"], token["count"]) == (1000, True, 1)
    assert dlp.combined([token], None, [emails, token]) == [emails, token | {"count": 2}]
    assert dlp.combined(None, None) is None
