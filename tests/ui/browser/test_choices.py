import re

import pytest
from playwright.sync_api import expect

from reflexion_ui import ReflexionSystem
from tests.conftest import WARRANTY, until

pytestmark = pytest.mark.browser


def choose(page, label, option):
    page.locator("#choices").get_by_label(label).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_method_and_a_document_are_picked_and_the_steps_show_as_they_happen(app, model, tmp_path):
    (tmp_path / "manual.md").write_text("# Terms\nThe warranty on the X200 is 48 months. <img src=x>")
    page = app.visit()
    expect(page.locator("#chat textarea:visible")).to_have_count(1)
    page.locator("#choices > button").click()
    choose(page, "Method", "react")
    (tmp_path / "empty.txt").write_text(" ")
    app.upload("Attach", [tmp_path / "empty.txt", tmp_path / "manual.md"])
    expect(page.locator("#notice")).to_contain_text(re.compile("empty.txt.*no text.*Attached: 1 of 2"))
    expect(page.locator("#choices > button")).to_contain_text("react · 1 document")

    model.replies["react"] += ["I must [wait] look.", "X200", "Done."]
    model.chooses("search", "finish")
    app.type("question", WARRANTY)
    expect(page.locator(".steps .live")).to_contain_text("I must")
    model.released.set()
    expect(page.locator(".steps li")).to_contain_text(["I must look.", "X200", "<img src=x>", "Done."])
    expect(app.attempts).to_contain_text(["Sources: manual.md, Terms"])
    app.button("Details").click()
    expect(page.locator(".details")).to_contain_text("tokens")
    app.button("Remove manual.md").click()
    app.button("Remove it for good").click()
    expect(page.locator("#choices > button")).not_to_contain_text("document ·")
    expect(page.locator("#documents .document")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_checks_are_picked_and_faulty_tests_leave_everything_in_its_box(app, model):
    page = app.visit()
    page.locator("#choices > button").click()
    choose(page, "Check against…", "My unit tests")
    page.locator("#tests textarea").fill("assert f( == 1")
    app.type("question", "Write f.")
    expect(page.locator("#notice")).to_contain_text("not valid Python")
    expect(page.locator("#question textarea")).to_have_value("Write f.")
    page.locator("#tests textarea").fill("assert f() == 1")
    model.answers("def f():\n    return 2", "def f():\n    return 1")
    app.ask("Write f.")
    expect(page.locator(".score-cell")).to_contain_text(["got 2", "Passed 1 of 1"])
    expect(page.locator(".held-to")).to_have_text(["Held to your tests: assert f() == 1"] * 2)

    choose(page, "Check against…", "An expected answer")
    page.locator("#expected textarea").fill("12")
    app.ask(WARRANTY)
    expect(app.attempts).to_contain_text(["Matches the expected answer"])
    expect(app.attempts.locator(".held-to")).to_have_text("Held to your expected answer: 12")
    expect(page.locator("#expected textarea")).to_have_value("")

    choose(page, "Check against…", "My rubric")
    page.locator("#rubric textarea").fill("Be kind.")
    expect(page.locator("#choices > button")).to_contain_text("my rubric")
    model.faults("It is covered for 12 months.", "Be kind.")
    app.ask("Hello")
    expect(app.attempts.first).to_contain_text("It seems to break the rule")
    expect(app.attempts.first.locator(".held-to")).to_have_text("Held to your rubric: Be kind.")


def test_a_second_tab_overwrites_no_rubric_or_setting_with_a_stale_one(app):
    app.system.preferences.change(rubric="Be old.")
    first = app.visit()
    stale = app.page = app.context.new_page()
    stale.goto(app.url)
    stale.evaluate("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    app.tab("Settings")
    expect(stale.get_by_label("Instructions for the model")).not_to_have_value("")

    app.page = first
    first.locator("#choices > button").click()
    app.box("rubric").fill("Be new.")
    app.box("rubric").blur()
    app.system.preferences.change(system_prompt="Be a pirate.")
    until(lambda: app.system.options.rubric == "Be new.")

    app.page = stale
    stale.get_by_label("Instructions for the model").press("Tab")
    app.tab("Chat")
    app.ask(WARRANTY)
    expect(stale.locator(".held-to")).to_contain_text("Be new.")
    assert (app.system.options.rubric, app.system.options.system_prompt) == ("Be new.", "Be a pirate.")


def test_the_check_that_an_earlier_release_stored_is_still_chosen(app):
    with ReflexionSystem() as system:
        system.preferences.keep_drafts(check="An expected answer")
    expect(app.visit().locator("#choices > button")).to_contain_text("an expected answer")
