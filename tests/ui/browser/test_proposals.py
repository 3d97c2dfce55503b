from dataclasses import replace
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.memory.test_carry_over import HIYA, LATE
from tests.memory.test_proposals import RULE

pytestmark = pytest.mark.browser


def edit(app, model):
    model.replies["proposal"].append(f"Rule: {RULE}")
    app.ask(LATE)
    app.system.feedback(app.system.chats.all()[0].turns[0].best.id, better_answer=HIYA)
    app.page.reload()
    expect(app.page.locator(".proposal")).to_contain_text(RULE)


def test_a_proposed_rule_is_tried_changed_and_kept(app, model):
    page = app.visit()
    edit(app, model)
    model.answers("Dear Sir.", "Hiya there.")
    app.button("Try it first", "#conversation").click()
    expect(page.locator("#conversation .replays .text")).to_have_text(["Dear Sir.", "Hiya there."])
    app.button("Close", "#conversation").click()
    expect(page.locator("#conversation .replays")).to_have_count(0)
    app.button("Change", "#conversation").click()
    page.get_by_label("The rule", exact=True).fill("Open with <b>Hello</b>.")
    app.button("Keep my words").click()
    expect(page.locator(".proposal")).to_have_count(0)
    expect(page.locator(".remembered")).to_contain_text("Open with <b>Hello</b>.")
    assert app.system.lessons()[-1].text == "Open with <b>Hello</b>."


def test_a_proposal_is_refused_and_a_lesson_is_tried_from_the_lessons_tab(app, model):
    page = app.visit()
    edit(app, model)
    app.button("No", "#conversation").click()
    expect(page.locator(".proposal")).to_have_count(0)
    app.tab("Lessons")
    model.answers("Dear Sir.", "Hiya there.")
    app.from_menu(app.lesson(), "Try it")
    expect(page.locator("#replays .text")).to_have_text(["Dear Sir.", "Hiya there."])
    assert app.system.proposals() == []


def test_a_last_day_is_offered_and_a_rule_that_does_not_fit_is_named(app, model):
    page = app.visit()
    app.ask("When are you open?")
    app.correct("We are closed tomorrow")
    tomorrow = date.today() + timedelta(1)
    app.button(f"End it after {tomorrow:%A} {tomorrow}", "#conversation").click()
    expect(page.locator("#conversation")).to_contain_text(f"Remembered until {tomorrow}")
    app.settle()

    model.info = replace(model.info, context=900)
    app.system.teach("", "A long rule: " + "never say so " * 300, reach="always")
    app.ask("Who wrote Emma?")
    expect(page.get_by_label("Lessons left out")).to_contain_text("A long rule")
