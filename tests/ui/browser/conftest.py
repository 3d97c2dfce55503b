import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from reflexion_ui import ui
from reflexion_ui.bench.startup import free_port
from reflexion_ui.workspace import Workspace

expect.set_options(timeout=20_000)
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 800}


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium or Chrome if there is one, else the one from `playwright install chromium`."""
    names = filter(None, [os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"])
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


class App:
    """The served page, and a person at it."""

    def __init__(self, browser):
        self._browser = browser
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}/"
        self.errors, self.requests = [], []
        self.context = self.server = None
        self.system = Workspace()

    def visit(self, login=None, **options):
        self.server = self.server or ui.launch(self.system, port=self._port)
        self.context = self._browser.new_context(
            **{"viewport": LAPTOP, "permissions": ["clipboard-read", "clipboard-write"]} | options
        )
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        if login:
            self.context.request.post(f"{self.url}login", form={"username": login[0], "password": login[1]})
        self.page.goto(self.url)
        expect(self.page.locator(".welcome")).to_be_visible()
        return self.page

    def restart(self):
        self.close()
        self.system = Workspace()
        return self.visit()

    def close(self):
        if self.context:
            self.context.close()
        if self.server:
            self.server.desks.close()
            self.server.close(verbose=False)
        self.context = self.server = None
        self.system.close()

    def type(self, box, text):
        self.page.locator(f"#{box} textarea").fill(text)
        self.page.locator(f"#{box} textarea").press("Enter")

    def ask(self, question):
        """And wait until it is answered."""
        before = self.page.locator(".turn").count()
        self.type("question", question)
        expect(self.page.locator(".turn")).to_have_count(before + 1)
        self.settle()

    def settle(self):
        expect(self.page.locator(".busy")).to_have_count(0)
        expect(self.button("Stop")).to_have_count(0)

    def button(self, name, within="body"):
        return self.page.locator(within).get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    @property
    def answer(self):
        return self.page.locator(".answer").last

    @property
    def attempts(self):
        return self.page.locator("tr.attempt")


@pytest.fixture
def app(browser, model):
    opened = App(browser)
    yield opened
    model.released.set()
    errors = list(opened.errors)
    opened.close()
    assert errors == []
    assert [url for url in opened.requests if url.startswith("http") and not url.startswith(opened.url)] == []
