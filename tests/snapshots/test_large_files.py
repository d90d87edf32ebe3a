"""Ordinary files over the size limit: a repository's packs, and databases."""

import os

import pytest

from tests.archives.packing import fill
from tests.snapshots.support import changes, reasons, restore, take

pytestmark = pytest.mark.one_database

LARGE, HUGE = 257 * 2**20, 2**40
PACKS = ".git/objects/pack"


def test_the_history_of_a_large_repository_comes_back(ws):
    fill(ws.root, {f"{PACKS}/pack-a.pack": b"PACK"})
    os.truncate(pack := ws.root / PACKS / "pack-a.pack", LARGE)
    good = take(ws)
    pack.unlink()
    assert set(changes(ws, good)) == {f"{PACKS}/pack-a.pack"}
    assert restore(ws, good)["skipped"] == []
    assert pack.stat().st_size == LARGE


def test_the_loss_of_what_cannot_come_back_is_listed(ws):
    fill(ws.root, {"weights": b""})
    os.truncate(ws.root / "weights", LARGE)
    good = take(ws)
    assert changes(ws, good) == {}
    (ws.root / "weights").unlink()
    item = changes(ws, good)["weights"]
    assert (item["status"], item["diff_omitted"]) == ("deleted", "too_large")
    assert reasons(restore(ws, good)) == {"weights": "too_large"}


def test_a_file_that_is_left_alone_keeps_those_that_belong_to_it(ws):
    fill(ws.root, {"big.db": b"", "big.db-wal": b"old", "small.db": b"", "small.db-wal": b"old"})
    os.truncate(ws.root / "big.db", HUGE)
    good = take(ws)
    newer = ["big.db-wal", "small.db-wal", f"{PACKS}/pack-b.pack", f"{PACKS}/pack-b.idx"]
    fill(ws.root, dict.fromkeys([*newer, f"{PACKS}/pack-c.idx"], b"new"))
    os.truncate(ws.root / PACKS / "pack-b.pack", HUGE)

    assert set(reasons(restore(ws, good))) == {"big.db", *newer} - {"small.db-wal"}
    assert sorted(os.listdir(ws.root / PACKS)) == ["pack-b.idx", "pack-b.pack"]
    assert [(ws.root / name).read_text() for name in newer[:2]] == ["new", "old"]
