"""Folders that the last snapshot saw at rest are passed over, and so must hide no change."""

import os
import time

import pytest

from app.snapshots import known
from app.snapshots.intact import Intact
from app.snapshots.store import locked
from tests.snapshots.support import changes, picture, restore, served, take
from tests.support.api import ok

pytestmark = pytest.mark.one_database

# By top folder: what is done three levels down, and the paths that then differ.
CHANGES = {
    "disguised": ("touch -r f /tmp/time; echo 2 >f; touch -r /tmp/time f", ["f"]),
    "added": ("touch new", ["new"]),
    "removed": ("rm f", ["f"]),
    "renamed": ("mv f g", ["f", "g"]),
    "file_mode": ("chmod 600 f", ["f"]),
    "folder_mode": ("chmod 700 empty", ["empty"]),
    "filled": ("touch empty/new", ["empty/new"]),
    "folder_gone": ("rmdir empty", ["empty"]),
    "now_a_link": ("rmdir empty; ln -s ../../../same/a/b/empty empty", ["empty"]),
    "relinked": ("ln -sf empty link", ["link"]),
    "same": ("true", []),
}
DIFFERING = {f"{top}/a/b/{name}" for top, (_, names) in CHANGES.items() for name in names}


def settle():
    time.sleep(2.1)  # A stamp younger than two seconds is not trusted.


def intact_tops(ws):
    with served(ws).open_root() as root, locked(ws.id) as store:
        folders = known.load(store, ())
        intact = Intact(root, folders)
        return {top for top in CHANGES if intact.holds(top, folders[os.fsencode(top)].tree)}


def test_every_kind_of_change_shows_and_is_undone(ws):
    make = "mkdir -p $top/a/b/empty; echo 1 >$top/a/b/f; ln -s f $top/a/b/link"
    ws.out(f"for top in {' '.join(CHANGES)}; do {make}; done")
    settle()
    before, first = picture(ws.root), take(ws)
    assert intact_tops(ws) == set(CHANGES)

    ws.out("; ".join(f"(cd {top}/a/b; {command})" for top, (command, _) in CHANGES.items()))
    assert intact_tops(ws) == {"same"}
    assert set(changes(ws, first)) == DIFFERING

    # All is now as the last snapshot saw it, which says nothing of an earlier one.
    settle()
    after, second = picture(ws.root), take(ws)
    assert intact_tops(ws) == set(CHANGES)
    assert changes(ws, second) == {}
    paged, query = [], {"limit": 2}
    while query.get("cursor", True):
        page = ok(ws.get(f"snapshots/{first}/changes", params=query))
        paged += [item["path"] for item in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert sorted(paged) == sorted(DIFFERING)

    restore(ws, first)
    assert picture(ws.root) == before
    restore(ws, second)
    assert picture(ws.root) == after
