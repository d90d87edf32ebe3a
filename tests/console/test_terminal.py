from playwright.sync_api import expect

from tests.console.person import MARKUP
from tests.support.api import ok

SCREEN = ".xterm-rows"


def test_a_terminal_types_colours_resizes_and_outlasts_a_reload(person, ws):
    page, keyboard = person.page, person.page.keyboard
    (ws.root / "planted").write_text(f"\x1b[38;2;1;2;3mcoloured\x1b[0m {MARKUP}\n")
    person.open(ws, "terminal")
    person.click("Start a session")
    person.sees("Connected")
    keyboard.type("kept=$((6 * 7)); cat planted\n")
    person.sees_markup_as_text(SCREEN)
    expect(page.locator(SCREEN).get_by_text("coloured")).to_have_css("color", "rgb(1, 2, 3)")
    expect(page.locator(SCREEN)).to_have_css("white-space", "pre")
    keyboard.type("sh -c 'echo sleeping-$((1 + 1)); exec sleep 600'\n")
    person.sees("sleeping-2", SCREEN)
    keyboard.press("Control+c")

    page.reload()
    person.sees("sleeping-2", SCREEN)
    with page.expect_response("**/resize"):
        page.set_viewport_size({"width": 1100, "height": 500})
    rows = page.locator(f"{SCREEN} > div").count()
    keyboard.type("echo é-$kept-$(stty size)\n")
    person.sees(f"é-42-{rows} ", SCREEN)

    person.expects_refusal(404, 409)
    person.click("End session")
    person.answer("End session")
    expect(person.button("Start a session")).to_be_visible()
    assert "running" not in [session["status"] for session in ok(ws.get("sessions"))["items"]]


def test_other_sessions_can_be_ended_and_signing_out_ends_our_own(person, ws):
    def running():
        return [
            s["session_id"] for s in ok(ws.get("sessions"))["items"] if s["status"] == "running"
        ]

    ok(ws.post("sessions"), 201)
    person.open(ws, "terminal")
    person.click("End")
    person.answer("End session")
    assert running() == []

    expect(person.button("End")).to_be_hidden()
    person.click("Start a session")
    person.sees("Connected")
    assert len(running()) == 1
    person.expects_refusal(401, 409)
    person.click("Sign out")
    expect(person.button("Sign in")).to_be_visible()
    assert running() == []
