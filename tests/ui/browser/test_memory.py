"""Statements, conflicts, last days and overruled passages, on the page."""

import pytest
from playwright.sync_api import expect

from tests.conftest import texts
from tests.memory.test_comments import FORTY_FIVE, RETURNS, THIRTY

pytestmark = pytest.mark.browser


def test_a_statement_shows_at_once_and_can_be_edited(app, model, tmp_path):
    (file := tmp_path / "policy.md").write_text(f"## Returns\n\n{THIRTY}")
    app.system.attach(file)
    model.answers(THIRTY, "45 days.")
    model.replies["stater"].append(FORTY_FIVE)
    page = app.visit()
    app.ask(RETURNS)
    app.type("comment", "nope, 45 not 30")
    expect(page.locator("#board .statement")).to_contain_text(FORTY_FIVE)
    expect(page.locator("#board")).to_contain_text(f"A lesson overrules policy.md, Returns: {THIRTY}")
    app.settle()

    app.button("Edit", "#board .statement").click()
    page.get_by_label("What later questions are told").fill("You have 45 days.")
    app.button("Save", "#board").click()
    expect(page.locator("#board .statement")).to_contain_text("You have 45 days.")
    assert [(one.text, one.statement) for one in app.system.lessons()] == [("nope, 45 not 30", "You have 45 days.")]


def test_a_possible_conflict_takes_one_click_and_a_last_day_is_set_by_hand(app):
    old = app.system.teach("Why was I charged for a cash withdrawal?", "Withdrawals over £200 a month cost 2%.")
    app.system.teach("there seems to be a new fee for taking out cash", "Withdrawals over £300 a month cost 2%.")
    page = app.visit()
    app.tab("Lessons")
    app.button("Keep only this", "#conflicts").last.click()
    expect(page.locator("#conflicts")).to_have_count(0)
    assert texts(app.system.lessons()) == [old.text]

    app.button("Edit", "article.lesson:has(.tag.active)").click()
    page.get_by_label("Last day on which it holds").fill("2999-01-31")
    app.button("Save", "form.lesson").click()
    expect(page.get_by_text("Until 2999-01-31")).to_be_visible()
