"""Each tab, empty and full, in both themes: usable without sight, quiet in the console, and within the screen."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from reflexion_ui.bench import experiment, tasks
from reflexion_ui.bench.results import Plan
from tests.conftest import CORRECTION, REWORDED, WARRANTY
from tests.store.test_durability import FIXTURES
from tests.ui.browser.conftest import LAPTOP, PHONE

pytestmark = pytest.mark.browser

DRAWN = {
    "Chat": "#chat :is(.welcome, .main-svg)",
    "Inbox": "#inbox .card",
    "Lessons": "#tree",
    "Progress": "#repeats p",
    "Experiments": "#experiment .card",
    "Settings": "#keys",
}
WIDE = "a + " * 50
CODE = f"```python\ndef double(x):\n    return x * 2  # {WIDE}\n```\n$${WIDE}1$$\n\n{'|a' * 40}|\n{'|-' * 40}|"


def fill(system, model):
    first = system.ask(WARRANTY)
    system.feedback(first.best.id, rating="down", comment=CORRECTION)
    system.feedback(system.ask(REWORDED, conversation_id=first.conversation_id).best.id, rating="up")
    system.teach("What is the warranty on the X300?", "2 years.")
    model.answers("```python\ndef double(x):\n    return x\n```", CODE)
    system.ask("Write double(x).", tests="assert double(2) == 4", conversation_id=first.conversation_id)
    model.answers("5", "6", "7", tasks.read_tasks(tasks.EXAMPLES["arithmetic"])[0].checks.expected)
    chosen = tasks.read_tasks(tasks.EXAMPLES["arithmetic"])[:2]
    experiment.Experiment(system, "arithmetic", chosen, Plan(methods=("reflexion", "critic"))).run()
    system.feedback(system.ask("Name a colour.").best.id, rating="down")
    return first.conversation_id


def faults(app, but_for=""):
    found = []
    for name, drawn in (tab for tab in DRAWN.items() if tab[0] != but_for):
        app.tab(name)
        expect(app.page.locator(drawn).first).to_be_visible()
        app.page.wait_for_function("document.getAnimations().every((one) => one.playState != 'running')")
        for fault in Axe().run(app.page).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                found += [(name, fault["id"], node["html"][:200]) for node in fault["nodes"]]
        if app.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append((name, "scrolls sideways"))
    return found


@pytest.mark.parametrize(("viewport", "theme"), [(LAPTOP, "light"), (PHONE, "dark")], ids=["laptop", "phone"])
def test_no_tab_has_a_serious_fault(app, model, viewport, theme):
    page = app.visit(viewport=viewport, color_scheme=theme)
    page.on("console", lambda message: message.type == "error" and app.errors.append(message.text))
    assert faults(app, but_for="Inbox") == []
    expect(page.get_by_role("tab", name="Inbox")).to_have_count(0)
    page.goto(f"{app.url}?chat={fill(app.system, model)}")
    expect(app.attempts).to_have_count(2)
    app.button("Details").last.click()
    app.button("Correct").last.click()
    assert faults(app) == []


@pytest.mark.parametrize("version", sorted(path.name for path in FIXTURES.glob("format-*")))
def test_data_from_every_released_format_is_shown(app, tmp_path, version):
    shutil.copytree(FIXTURES / version / "data", tmp_path / "old")
    app.configure(data_dir=tmp_path / "old")
    page = app.visit()
    for number, chat in enumerate(app.system.chats.all()):
        page.locator("#conversations .title").nth(number).click()
        expect(page.locator(f"#turn-{chat.turns[-1].id}")).to_be_visible()
        expect(page.locator(".question")).to_have_text([turn.question for turn in chat.turns])
        app.button("Details").last.click()
        expect(page.locator(".details")).to_be_visible()
    app.tab("Lessons")
    expect(app.lesson()).to_have_count(len(app.system.lessons()))
    app.tab("Progress")
    expect(page.locator("#accepted .point").first).to_be_visible()
