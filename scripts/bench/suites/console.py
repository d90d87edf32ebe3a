"""The page's own thread at work on a long folder and a long diff. It counts CPU time, not waits."""

from collections.abc import Callable

from playwright.sync_api import Page

from scripts.bench.timing import Report
from scripts.lab.browser import chromium
from scripts.lab.lab import Lab

_FRAMES = 120
_ONE_FRAME_MILLISECONDS = 16.7
_SCROLL = """async (list, frames) => {
  for (let frame = 0; frame < frames; frame++) {
    list.scrollTop += 200;
    await new Promise(requestAnimationFrame);
  }
}"""


def run(lab: Lab, report: Report) -> None:
    stack = lab.stack()
    workspace_id = stack.env["PADDOCK_WORKSPACE_ID"]
    root = stack.storage / workspace_id
    (root / "many").mkdir()
    for number in range(10_000):
        (root / "many" / f"{number}.txt").touch()
    (root / ".gitignore").write_text("many\n")
    (root / "long.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(5000)))

    with chromium() as browser:
        page = browser.new_page(base_url=stack.url)
        bearer = {"Authorization": f"Bearer {stack.env['PADDOCK_API_KEY']}"}
        page.request.post("/v1/auth/session", headers=bearer)
        page.request.post(f"/v1/workspaces/{workspace_id}/git/init", headers=bearer)
        page.goto(f"/console#/workspaces/{workspace_id}/files")
        page.wait_for_selector(".entry[title=many]")

        def measure(name: str, opener: str, ready: str, scroller: str) -> None:
            def show() -> None:
                page.click(opener)
                page.wait_for_selector(ready, state="attached")

            report.figure(f"Console: open {name}", _busy(page, show), "ms of CPU", 1000)
            total = _busy(page, lambda: page.eval_on_selector(scroller, _SCROLL, _FRAMES))
            each = total / _FRAMES
            report.figure(f"Console: scroll {name}", each, "ms a frame", _ONE_FRAME_MILLISECONDS)

        all_rows = f".rows > [style*='{10_004 * 28}px']"
        measure("a folder of 10,000 entries", ".entry[title=many]", all_rows, ".rows")
        measure("a diff of 5,000 lines", ".tabs [href$=git]", ".line", "section.pane .scroll")


def _busy(page: Page, action: Callable[[], object]) -> float:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    action()
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    devtools.detach()
    return 1000 * float(next(m["value"] for m in metrics if m["name"] == "TaskDuration"))
