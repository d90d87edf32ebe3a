import base64
import os
import tarfile

from playwright.sync_api import expect

from tests.console.person import MARKUP
from tests.support.api import ok

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")


def test_making_editing_moving_and_deleting_a_file(person, ws):
    person.open(ws, "files")
    person.click("New file")
    person.fill("Path", "src/a.py")
    person.answer("Create file")
    person.click("Edit")
    person.editor.fill("print(1)\n")
    person.page.keyboard.press("Control+s")
    expect(person.button("Edit")).to_be_visible()
    assert (ws.root / "src/a.py").read_text() == "print(1)\n"

    person.expects_refusal(412)
    person.click("New file")
    for path, message in (("src/a.py", "exists already"), ("../mkdir", "cannot have")):
        person.fill("Path", path)
        person.submit("Create file")
        person.sees(message, "dialog")
    person.answer("Cancel")

    person.click("Move or rename")
    person.fill("Path", "b.py")
    person.answer("Move")
    expect(person.entry("b.py")).to_have_attribute("aria-selected", "true")
    expect(person.editor).to_have_value("print(1)\n")
    person.click("Delete")
    assert (ws.root / "b.py").exists()
    person.answer("Delete")
    expect(person.entry("b.py")).to_be_hidden()
    assert not (ws.root / "b.py").exists()


def test_an_edit_changes_nothing_but_what_was_typed(person, ws):
    windows = ws.root / "windows.txt"
    windows.write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    (ws.root / "mixed.txt").write_bytes(b"one\r\ntwo\n")
    (ws.root / "latin.txt").write_bytes(b"caf\xe9")
    person.open(ws, "files?path=windows.txt")
    person.click("Edit")
    person.page.keyboard.press("Control+End")
    person.page.keyboard.type("\nthree")
    person.click("Save")
    expect(person.button("Edit")).to_be_visible()
    assert windows.read_bytes() == b"\xef\xbb\xbfone\r\ntwo\r\nthree"

    for name, cause in (("mixed.txt", "mixes kinds of line end"), ("latin.txt", "not UTF-8")):
        person.entry(name).click()
        person.sees(cause)
        assert person.button("Edit").count() == 0


def test_edits_outlast_a_lost_session_and_never_overwrite_unasked(person, api, ws):
    file = ws.root / "a.txt"
    file.write_text("first")
    person.expects_refusal(401, 412)
    person.open(ws, "files?path=a.txt")
    person.click("Edit")
    person.editor.fill("the person's")
    file.write_text("the agent's")
    person.page.context.clear_cookies()
    person.click("Save")
    person.sees("Your session has ended")
    person.fill("API key", api.key)
    person.click("Sign in")

    expect(person.editor).to_have_value("the person's")
    person.click("Save")
    person.sees("This file has changed", "dialog")
    assert file.read_text() == "the agent's"
    person.answer("Overwrite")
    assert file.read_text() == "the person's"


def test_uploads_and_downloads_are_exact(person, ws):
    data, name = bytes(range(256)) * 100, "données #1?.bin"
    (ws.root / "in").mkdir()

    def upload(content):
        chosen = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        with person.page.expect_file_chooser() as chooser:
            person.click("Upload files")
        chooser.value.set_files(chosen)

    person.open(ws, "files")
    person.entry("in").click()
    upload(data)
    person.sees("Binary file")
    assert person.download("Download").path().read_bytes() == data

    person.expects_refusal(412)
    upload(b"new")
    person.sees("Replace this file?")
    assert (ws.root / "in" / name).read_bytes() == data
    person.answer("Replace")
    expect(person.editor).to_have_value("new")

    person.entry("in").click()
    with tarfile.open(person.download("Download as tar.gz").path()) as archive:
        assert archive.extractfile(name).read() == b"new"


def test_names_and_contents_stay_text(person, ws):
    script = "<script>alert(1)</script>"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)">{script}</svg>'
    files = {  # name on disk: (as shown, content)
        f"{MARKUP}.html": (f"{MARKUP}.html", MARKUP + script),
        "picture.svg": ("picture.svg", svg),
        "%2e%2e?a=b#c": ("%2e%2e?a=b#c", "percent"),
        "__proto__": ("__proto__", "prototype"),
        "a\u202etxt.sh": ("aU+202Etxt.sh", "reversed"),
        "two\nlines": ("twoU+000Alines", "newline"),
        "می\u200cروم": ("می\u200cروم", "Persian"),
        os.fsdecode(b"caf\xe9"): ("caf\ufffde9", "Latin-1"),
    }
    for name, (_, content) in files.items():
        (ws.root / name).write_text(content)
    (ws.root / "disguised.png").write_text(svg)
    (ws.root / "real.gif").write_bytes(PIXEL)
    (ws.root / "link").symlink_to(MARKUP)

    person.open(ws, "files")
    for shown, content in files.values():
        person.page.get_by_role("treeitem").filter(has_text=shown).click()
        expect(person.editor).to_have_value(content)
    person.entry("link").click()
    person.sees_markup_as_text("section.pane")
    person.entry("real.gif").click()
    expect(person.page.get_by_alt_text("real.gif")).to_have_js_property("naturalWidth", 1)
    person.entry("disguised.png").click()
    person.sees("Binary file")

    # The browser's cookie reaches the file's own address, and still it is only saved.
    with person.page.expect_download() as saved:
        person.page.evaluate("url => location.assign(url)", f"{ws.url}/artifacts/picture.svg")
    assert saved.value.path().read_text() == svg


def test_dlp_labels_and_refusals_are_shown(person, ws):
    secret = "AKIA" + "Q7XJ4M2PLW9RT5VB"
    (ws.root / "keys.env").write_text(f"KEY={secret}\n")
    ws.change(dlp_mode="label")
    person.open(ws, "files?path=keys.env")
    person.sees("Credential", "section.pane header")
    expect(person.editor).to_have_value(f"KEY={secret}\n")

    person.expects_refusal(403)
    ws.change(dlp_mode="deny")
    person.click("Refresh")
    person.sees("Withheld by this workspace's policy")
    assert person.editor.count() == person.button("Download").count() == 0


def test_a_file_over_the_read_limit_is_shown_in_parts(person, ws):
    ok(ws.put("files/long.txt", json={"content": "a" * 100 + "b" * 50}))
    ws.change(max_read_bytes=100)
    person.open(ws, "files?path=long.txt")
    expect(person.editor).to_have_value("a" * 100)
    assert person.button("Edit").count() == 0
    person.click("Next")
    expect(person.editor).to_have_value("b" * 50)


def test_ten_thousand_entries_by_keyboard_with_only_a_screenful_drawn(person, ws):
    (ws.root / "many").mkdir()
    for number in range(10_000):
        (ws.root / "many" / f"{number}.txt").touch()
    (ws.root / "many/9999.txt").write_text("last")
    page = person.page
    person.open(ws, "files")
    expect(person.entry("many")).to_be_visible()
    page.get_by_role("tree").press("ArrowRight")
    expect(page.locator(".rows > div")).to_have_css("height", f"{10_001 * 28}px")
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    expect(person.editor).to_have_value("last")
    assert page.get_by_role("treeitem").count() < 100

    page.keyboard.press("/")
    page.keyboard.type("4321")
    expect(page.get_by_role("treeitem")).to_have_text(["4321.txtmany"])
