"""The Git panel and snapshots."""

from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.console.person import MARKUP
from tests.support.api import ok


def commit_all(ws):
    ok(ws.post("git/init"))
    ok(ws.post("git/stage", json={"paths": ["."]}))
    ok(ws.post("git/commit", json={"message": "Start"}))


def test_from_no_repository_to_a_commit_on_a_branch(person, ws):
    name = f'é "{MARKUP}'
    (ws.root / name).write_text(f"{MARKUP}\n++ b/not-a-header\ndiff --git a/x b/x\n")
    person.open(ws, "git")
    person.click("Create a repository")
    expect(person.page.locator(".change summary .name")).to_have_text([name])
    expect(person.page.locator(".line.added")).to_have_count(3)
    person.sees_markup_as_text(".diff")

    person.click("Stage all")
    person.click("Commit 1 file")
    person.fill("Message", MARKUP)
    person.fill("Author", "Reviewer <reviewer@example.com>")
    person.answer("Commit")
    person.sees_markup_as_text(".timeline")
    (commit,) = ok(ws.get("git/log"))["items"]
    assert (commit["subject"], commit["author"]["name"]) == (MARKUP, "Reviewer")
    person.page.locator(".event").click()
    expect(person.page.locator(".line.added")).to_have_count(3)

    person.click("New branch")
    person.fill("Name", "work")
    person.answer("Create branch")
    assert ok(ws.get("git"))["branch"] == "work"
    person.pick("Branch", "main")
    person.answer("Switch")
    assert ok(ws.get("git"))["branch"] == "main"


def test_discarding_takes_only_what_was_listed(person, ws):
    (ws.root / "a.txt").write_text("one two\n")
    commit_all(ws)
    (ws.root / "a.txt").write_text("one three\n")
    (ws.root / "stray.txt").write_text("stray\n")
    person.open(ws, "git")
    expect(person.page.locator(".line mark")).to_have_text(["two", "three"])
    assert b"+one three" in person.download("Patch").path().read_bytes()

    person.button("Stage a.txt").press("Enter")
    person.button("Unstage a.txt").press("Enter")
    expect(person.button("Unstage all")).to_be_hidden()
    person.click("Discard all")
    person.sees("deletes 1 file that Git has never stored", "dialog")
    (ws.root / "later.txt").write_text("later\n")
    person.answer("Discard")
    assert sorted(path.name for path in ws.root.glob("*.txt")) == ["a.txt", "later.txt"]
    assert (ws.root / "a.txt").read_text() == "one two\n"


def test_any_name_is_read_back_from_gits_diff(person, ws):
    name = st.text(st.sampled_from('ab "\\\n\t\x01\x7f07é日😀\u2028'), min_size=1, max_size=12)
    paths = "async diff => (await import('/console/lib/patch.js')).byFile(diff).map(f => f.path)"
    ok(ws.post("git/init"))
    person.visit("workspaces")

    @settings(max_examples=10)
    @given(st.sets(name, min_size=5, max_size=20))
    def check(names):
        for each in names:
            (ws.root / each).write_text("\rdiff --git a/x b/x\n")
        diff = ok(ws.get("git/diff"))["diff"]
        for each in names:
            (ws.root / each).unlink()
        assert sorted(person.page.evaluate(paths, diff)) == sorted(names)

    check()


def test_a_long_diff_is_all_there_and_laid_out_only_where_it_is_seen(person, ws):
    (ws.root / "long.txt").write_text("".join(f"line {n}\n" for n in range(5000)))
    ok(ws.post("git/init"))
    person.open(ws, "git")
    last = person.page.locator(".line.added").last
    expect(last).to_have_text("line 4999")
    assert not last.evaluate("line => line.checkVisibility({contentVisibilityAuto: true})")
    last.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport()
    expect(last).to_have_attribute("data-after", "5000")


def test_restoring_a_snapshot_and_undoing_that(person, api):
    ws = api.workspace(mount_mode="write_no_delete", auto_snapshot=False)
    work, junk = ws.root / "work.txt", ws.root / "junk.txt"
    work.write_text(f"{MARKUP}\n")
    person.open(ws, "snapshots")
    person.sees("No snapshots yet")
    person.click("Take one")
    person.fill("Label", MARKUP)
    person.answer("Take snapshot")
    person.sees("Nothing has changed since")
    person.sees_markup_as_text(".timeline")

    ws.out(": > work.txt; echo junk > junk.txt")
    person.click("Refresh")
    person.sees_markup_as_text(".line.removed")
    person.click("Restore work.txt")
    person.answer("Restore")
    assert (work.read_text(), junk.exists()) == (f"{MARKUP}\n", True)
    expect(person.button("Restore work.txt")).to_be_hidden()
    person.click("Restore everything")
    person.answer("Restore")
    person.sees("Nothing has changed since")
    assert not junk.exists()

    person.page.get_by_role("button", name="Before a restore").first.click()
    person.click("Restore everything")
    person.answer("Restore")
    assert junk.read_text() == "junk\n"
