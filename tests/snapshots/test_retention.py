import os
import subprocess
from datetime import timedelta
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import NoSpace, TooMany
from app.models import now
from app.snapshots import auto, chores, retention, service
from app.snapshots.store import NEVER, Snapshot, locked
from tests.snapshots.support import listed, restore, served, store_of, stored_bytes, take
from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database


def _age(ws, **by):
    with locked(ws.id) as store:
        for snapshot in store.catalogue.snapshots:
            snapshot.created_at -= timedelta(**by)
        store.catalogue.checked_at = NEVER
        store.save()


def _ids(ws):
    return [item["snapshot_id"] for item in reversed(listed(ws))]


def _churn(ws, size=100_000):
    (ws.root / "f").write_bytes(content := os.urandom(size))
    return content


@pytest.mark.parametrize("flood", [service.take, auto.before_start])
def test_a_flood_of_bytes_cannot_push_out_the_last_good_one(ws, limit, flood):
    workspace, content = served(ws), _churn(ws)
    limit(PADDOCK_SNAPSHOT_STORE_BYTES=1_000_000)
    auto.when_due(workspace)
    (good,) = _ids(ws)
    _age(ws, days=40)  # It was the latest state all that time.
    for hours in (0, 23):
        _age(ws, hours=hours)
        with pytest.raises((NoSpace, auto.SnapshotFailed), match="STORE_BYTES"):
            for _ in range(20):
                _churn(ws)
                flood(workspace)
    assert stored_bytes(ws) <= 1_000_000
    restore(ws, good)
    assert (ws.root / "f").read_bytes() == content


def test_a_flood_of_requests_is_refused_and_work_goes_on(ws, limit):
    workspace = served(ws)
    limit(PADDOCK_SNAPSHOTS_PER_DAY=5)
    made = [service.take(workspace)["snapshot_id"] for _ in range(5)]
    with pytest.raises(TooMany, match="PER_DAY"):
        service.take(workspace)
    auto.before_start(workspace)
    assert _ids(ws) == made


def test_older_ones_make_room_and_the_rest_stay_whole(ws, limit):
    workspace, contents = served(ws), {}
    limit(PADDOCK_SNAPSHOT_STORE_BYTES=1_000_000)
    for _ in range(20):
        content = _churn(ws)
        contents[service.take(workspace)["snapshot_id"]] = content
        assert stored_bytes(ws) <= 1_000_000
        _age(ws, hours=10)
    kept = _ids(ws)
    assert 5 < len(kept) < 10 and kept == list(contents)[-len(kept) :]
    for snapshot in kept:
        restore(ws, snapshot)
        assert (ws.root / "f").read_bytes() == contents[snapshot]


def test_a_restore_that_overfills_the_store_stops_no_work(ws, limit):
    workspace = served(ws)
    limit(PADDOCK_SNAPSHOT_STORE_BYTES=1_000_000)
    _churn(ws, 400_000)
    good, wreck = service.take(workspace)["snapshot_id"], _churn(ws, 900_000)
    undo = service.restore(workspace, good)["undo_snapshot_id"]
    _churn(ws)
    auto.before_start(workspace)
    assert len(_ids(ws)) == 3
    restore(ws, undo)
    assert (ws.root / "f").read_bytes() == wreck


def test_clean_up_frees_what_expired_and_keeps_the_newest(ws):
    served(ws)
    for _ in range(3):
        content, newest = _churn(ws), take(ws)
    (store_of(ws) / "objects/pack/pack-left-by-a-crash.pack").write_bytes(bytes(200_000))
    _age(ws, days=13)
    chores.clean_stores()
    assert len(_ids(ws)) == 3
    _age(ws, days=2)
    chores.clean_stores()
    assert _ids(ws) == [newest] and stored_bytes(ws) < 120_000
    _churn(ws)
    restore(ws, newest)
    assert (ws.root / "f").read_bytes() == content


def test_deleting_frees_its_content_and_the_next_one_stores_it_again(ws):
    content = _churn(ws)
    ok(ws.delete(f"snapshots/{take(ws)}"), 204)
    assert stored_bytes(ws) == 0
    ws.out("rm f")
    restore(ws, *_ids(ws))
    assert (ws.root / "f").read_bytes() == content


_GAPS = st.sampled_from([0, 1, 300, 3000, 50_000])
_TRIGGERS = st.sampled_from(["periodic", "periodic", "manual", "start", "restore"])


@given(st.lists(st.tuples(_GAPS, _TRIGGERS), min_size=1, max_size=40))
def test_for_a_day_nothing_that_a_caller_caused_or_followed_goes(history):
    moment = now()
    ages = accumulate(gap for gap, _ in history)
    snapshots = [
        Snapshot(str(number), moment - timedelta(seconds=age), trigger, "", 0, 0, 0)
        for number, (age, (_, trigger)) in enumerate(zip(ages, history, strict=True))
    ][::-1]
    going = retention.expendable(snapshots, moment)
    assert snapshots[-1] not in going
    for snapshot, successor in pairwise(snapshots):
        age = moment - successor.created_at
        was_caused = {snapshot.trigger, successor.trigger} != {"periodic"}
        if age <= retention.HOUR or (was_caused and age <= retention.DAY):
            assert snapshot not in going


@pytest.mark.needs_root
def test_a_snapshot_stops_at_the_disks_floor_and_leaves_nothing_behind(ws):
    store_of(ws).mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", store_of(ws)], check=True)
    try:
        content, good = _churn(ws), take(ws)
        before = stored_bytes(ws)
        _churn(ws, 20 * 2**20 - 500_000)  # It would fit, but not above the floor.
        assert "disk" in refused(ws.post("snapshots"), 507, "no_space")
        assert (stored_bytes(ws), _ids(ws)) == (before, [good])
        assert "disk" in restore(ws, good)["undo_error"]
        assert (ws.root / "f").read_bytes() == content
    finally:
        subprocess.run(["umount", "--lazy", store_of(ws)], check=True)
