import pytest
from playwright.sync_api import expect

from tests.agent.test_remedies import SUM, miscalculates
from tests.conftest import WARRANTY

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
