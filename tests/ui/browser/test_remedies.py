import pytest
from playwright.sync_api import expect

from tests.agent.test_remedies import SUM, miscalculates
from tests.conftest import CORRECTION, WARRANTY, until

pytestmark = pytest.mark.browser


def test_a_card_shows_reflection_step_and_result_and_a_doubtful_answer_says_so(app, model):
    page = app.visit()
    miscalculates(model)
    app.ask(SUM)
    expect(page.locator(".remedy")).to_contain_text("a program")
    expect(app.attempts.last.locator(".score")).to_contain_text("Backed up")
    expect(page.locator(".reflection")).to_have_text("I guessed. I will use what I was told.")
    model.logprobs = {"12": -4}
    app.ask(WARRANTY)
    expect(app.attempts.locator(".score")).to_contain_text("Doubtful")
    expect(app.attempts.locator(".remedy")).to_contain_text("correct it if you know better")


def test_the_switch_beside_the_documents_hands_over_and_a_fixed_reply_answers(app, model):
    app.system.teach(WARRANTY, "See clause 7.")
    page = app.visit()
    page.locator("#choices > button").click()
    page.get_by_label("Answer only from my lessons").check()
    expect(page.locator("#choices > button")).to_contain_text("only my material")
    model.finds_no_answer_to("Who wrote Dracula?")
    app.ask("Who wrote Dracula?")
    expect(app.answer).to_contain_text(app.system.options.hand_over)
    expect(page.locator(".score-cell")).to_contain_text("Declined")

    app.tab("Lessons")
    app.from_menu(app.lesson(), "Reply with exactly this")
    expect(page.get_by_text("Fixed reply", exact=True)).to_be_visible()
    app.tab("Chat")
    app.ask(WARRANTY)
    expect(app.answer).to_contain_text("See clause 7.")


def test_the_chart_comes_with_the_first_score_and_the_inbox_tab_stays_once_it_has_come(app, model):
    page = app.visit()
    inbox = page.get_by_role("tab", name="Inbox")
    model.answers("Hold [wait] on")
    app.type("question", WARRANTY)
    expect(app.answer).to_have_text("Hold")
    app.button("Stop").click()
    app.settle()
    expect(page.locator("#scores")).to_be_hidden()
    expect(inbox).to_have_count(0)

    app.tab("Settings")
    page.get_by_role("radio", name="Never").check()
    until(lambda: app.system.options.auto_retry is False)
    app.tab("Chat")
    model.logprobs = {"12": -4}
    app.ask(WARRANTY)
    expect(page.locator("#chart .scatterlayer .point")).to_be_visible()
    expect(inbox).to_be_visible()

    app.correct(CORRECTION)
    expect(app.answer).to_contain_text("37")
    app.fall_quiet()
    assert app.system.inbox() == []
    expect(inbox).to_be_visible()
