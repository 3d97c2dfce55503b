import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from reflexion_ui import ui
from reflexion_ui.core.settings import Settings
from reflexion_ui.server import Server
from tests.conftest import until
from tests.ports import free_port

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
        self._events_under_way = set()
        self.context = self._blocks = self.server = None
        self.configure()

    def configure(self, **settings):
        """Before the first visit."""
        self.close()
        self.server = Server(Settings.load(**settings))
        self.system = self.server.owner

    def visit(self, login=None, **options):
        self._blocks = self._blocks or ui.launch(self.server, self._port)
        self.context = self._browser.new_context(
            **{"viewport": LAPTOP, "permissions": ["clipboard-read", "clipboard-write"]} | options
        )
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("request", lambda request: "/queue/" in request.url and self._events_under_way.add(request))
        self.page.on("requestfinished", lambda request: self._events_under_way.discard(request))
        self.page.on("requestfailed", lambda request: self._events_under_way.discard(request))
        self.page.on("domcontentloaded", lambda page: self._events_under_way.clear())
        if login:
            self.log_in(*login)
        self.page.goto(self.url)
        expect(self.page.locator(".welcome")).to_be_visible()
        return self.page

    def restart(self):
        self.configure()
        return self.visit()

    def stop_server(self):
        """The browser's tab stays open."""
        context, self.context = self.context, None
        self.close()
        self.context = context

    def restart_server(self, **settings):
        context, self.context = self.context, None
        self.configure(**settings)
        self.context, self._blocks = context, ui.launch(self.server, self._port)

    def fall_quiet(self):
        """Wait for a whole second without a Gradio event. Some follow the last one that draws anything."""

        def quiet():
            begun = len(self.requests)
            self.page.wait_for_timeout(1000)
            return len(self.requests) == begun and not self._events_under_way

        until(quiet)

    def log_in(self, name, password):
        self.context.request.post(f"{self.url}login", form={"username": name, "password": password})

    def upload(self, button, file):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(file)

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        expect(self.page.get_by_role("listbox")).to_have_count(0)

    def box(self, name):
        return self.page.locator(f"#{name} :is(textarea, input)")

    def close(self):
        if self.context:
            self.context.close()
        if self.server:
            self.server.close()
        if self._blocks:
            self._blocks.close(verbose=False)
        self.context = self._blocks = self.server = None

    def type(self, box, text):
        self.box(box).fill(text)
        self.box(box).press("Enter")

    def ask(self, question):
        """And wait until it is answered."""
        before = self.page.locator(".turn").count()
        self.type("question", question)
        expect(self.page.locator(".turn")).to_have_count(before + 1)
        self.settle()

    def correct(self, words, attempt=None):
        """Through the form under an answer."""
        (attempt or self.attempts.last).get_by_role("button", name="Correct", exact=True).click()
        self.page.keyboard.type(words + "\n")

    def from_menu(self, row, name):
        row.locator("> [popovertarget]").click()
        row.get_by_role("button", name=name, exact=True).click()

    def lesson(self, text=""):
        return self.page.locator("article.lesson", has_text=text or None)

    def settle(self):
        expect(self.page.locator(".busy, [data-running]")).to_have_count(0)
        expect(self.button("Stop")).to_have_count(0)

    def button(self, name, within="body"):
        return self.page.locator(within).get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    @property
    def answer(self):
        return self.page.locator(".answer > .text").last

    @property
    def attempts(self):
        return self.page.locator("#conversation .turn").last.locator(".attempt")


@pytest.fixture
def app(browser, model):
    opened = App(browser)
    yield opened
    model.released.set()
    errors = list(opened.errors)
    opened.close()
    assert errors == []
    assert [url for url in opened.requests if url.startswith("http") and not url.startswith(opened.url)] == []
