"""Someone at a browser."""

import re

from playwright.sync_api import expect

# It would run, load or show as an element if any page took it for HTML.
MARKUP = "<img src=x onerror=alert(1)><b id=planted>&amp;"


class Person:
    def __init__(self, page, origin):
        self.page, self._seen, self._refusals = page, [], set()
        page.on("pageerror", lambda error: self._seen.append(error.stack))
        page.on("dialog", self._native_dialog)
        page.on("console", self._logged)
        page.on("request", lambda request: self._requested(request.url, origin))

    def _native_dialog(self, dialog):
        self._seen.append(f"{dialog.type}: {dialog.message}")
        dialog.dismiss()

    def _logged(self, message):
        if message.type == "error":
            self._seen.append(f"{message.text} at {message.location['url']}")

    def _requested(self, url, origin):
        if not url.removeprefix("blob:").startswith(f"{origin}/"):
            self._seen.append(f"a request to {url}")

    def expects_refusal(self, *statuses):
        """Chromium logs each refusal of the API as an error, however well the page takes it."""
        self._refusals.update(map(str, statuses))

    def faults(self):
        def expected(text):
            refusal = re.match(r"Failed to load resource: .* status of (\d+) .* at .*/v1/", text)
            return refusal and refusal[1] in self._refusals

        return [text for text in self._seen if not expected(text)]

    def sign_in(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        assert self.page.request.post("/v1/auth/session", headers=headers).ok

    def visit(self, place):
        self.page.goto(f"/console#/{place}")

    def open(self, ws, tab):
        self.visit(f"workspaces/{ws.id}/{tab}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def pick(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(label=option)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def submit(self, name):
        self.dialog.get_by_role("button", name=name, exact=True).click()

    def answer(self, name):
        """Presses a button of the open dialog, and waits for that to close."""
        dialog = self.dialog.element_handle()
        self.submit(name)
        dialog.wait_for_element_state("hidden")

    def sees(self, text, within="body"):
        expect(self.page.locator(within)).to_contain_text(text)

    def sees_markup_as_text(self, within):
        self.sees(MARKUP, within)
        assert self.page.locator("#planted, img[src=x]").count() == 0

    def entry(self, name):
        return self.page.get_by_role("treeitem", name=name, exact=True)

    @property
    def editor(self):
        return self.page.get_by_label("File content")

    def download(self, name):
        with self.page.expect_download() as started:
            self.click(name)
        return started.value
