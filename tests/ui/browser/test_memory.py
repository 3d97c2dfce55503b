"""Wordings, amendments, conflicts, last days and overruled passages, on the page."""

import pytest
from playwright.sync_api import expect

from tests.conftest import REWORDED, WARRANTY, texts
from tests.memory.test_comments import RETURNS, THIRTY

pytestmark = pytest.mark.browser


def test_an_overruled_sentence_is_shown(app, model, tmp_path):
    (file := tmp_path / "policy.md").write_text(f"## Returns\n\n{THIRTY}")
    app.system.attach(file)
    model.answers(THIRTY, "45 days.")
    model.verdicts["answers", THIRTY] = True
    page = app.visit()
    app.ask(RETURNS)
    app.correct("nope, 45 days")
    expect(page.locator("#conversation")).to_contain_text(f"A lesson overrules policy.md, Returns: {THIRTY}")


def test_votes_become_wordings_that_the_lessons_tab_shows_and_removes(app, model):
    app.system.teach(WARRANTY, "37 months.")
    page = app.visit()
    app.ask(REWORDED)
    app.button("Thumbs up", "#conversation").click()
    expect(app.attempts).to_contain_text(["You approved it"])
    model.answers("37 months.", "It is red.")
    app.ask("What colour is the X200?")
    app.button("Not for this question").last.click()
    expect(app.answer).to_contain_text("It is red.")
    expect(app.attempts.first.locator(".score")).to_contain_text("You refused its lesson")
    app.settle()
    app.tab("Lessons")
    app.from_menu(app.lesson(), "Edit and see details")
    expect(page.locator(".wording")).to_contain_text(["Not for What colour is the X200?", f"Also for {REWORDED}"])
    app.button("Remove", ".wording").first.click()
    expect(page.locator(".wording")).to_have_count(1)


def test_the_page_says_what_a_correction_did_and_one_click_changes_it(app, model):
    app.system.teach(WARRANTY, "37 months.")
    model.verdicts["answers", REWORDED] = True
    page = app.visit()
    app.ask(REWORDED)
    app.correct("No, it's 24 months.")
    for said, button in [("correction adds to", "Keep both"), ("You kept", "Replace it")]:
        expect(page.locator(".effect")).to_contain_text(said)
        app.settle()
        app.button(button, ".effect").click()
    expect(page.locator(".effect")).to_contain_text("correction replaces")
    assert texts(app.system.lessons()) == ["No, it's 24 months."]


def test_each_lesson_keeps_its_place_when_the_person_decides_on_one(app, model):
    app.system.teach("How long do I have to return an item?", "30 days.")
    app.system.teach("How long do I have to return a gift?", "30 days, with the gift receipt.")
    model.verdicts["answers", "New question"] = True
    page = app.visit()
    app.ask("what's the deadline for returning something")
    app.correct("No, it's 45 days.")
    expect(page.locator(".effect")).to_contain_text(["correction adds to", "correction adds to"])
    app.settle()
    app.button("Keep both", ".effect").first.click()
    expect(page.locator(".effect")).to_contain_text(["You kept", "correction adds to"])


def test_a_request_to_forget_offers_to_remove_the_lesson(app):
    app.system.teach(WARRANTY, "37 months.")
    page = app.visit()
    app.ask(REWORDED)
    app.correct("Please forget that.")
    app.button("Remove this lesson").click()
    expect(page.locator(".effect")).to_contain_text("is removed")
    assert app.system.lessons() == []


def test_a_possible_conflict_takes_one_click_and_a_last_day_is_set_by_hand(app):
    old = app.system.teach("Why was I charged for a cash withdrawal?", "Withdrawals over £200 a month cost 2%.")
    app.system.teach("there seems to be a new fee for taking out cash", "Withdrawals over £300 a month cost 2%.")
    page = app.visit()
    app.tab("Lessons")
    app.button("Keep only this", "#conflicts").last.click()
    expect(page.locator("#conflicts")).to_have_count(0)
    assert texts(app.system.lessons()) == [old.text]

    app.from_menu(app.lesson(), "Edit and see details")
    page.get_by_label("Last day").fill("2999-01-31")
    app.button("Save", ".editor").click()
    expect(page.get_by_text("Until 2999-01-31")).to_be_visible()


@pytest.mark.parametrize(("button", "left"), [("Keep the newer of each", 2), ("Keep both of each", 4)])
def test_conflicts_are_settled_together(app, button, left):
    lessons = [app.system.teach(question, "Yes.") for question in (WARRANTY, RETURNS, "Parking?", "Dogs?")]
    with app.system.memory.editing() as editor:
        editor.doubt(lessons[2].id, lessons[0].id)
        editor.doubt(lessons[3].id, lessons[1].id)
    page = app.visit()
    app.tab("Lessons")
    app.button(button).click()
    expect(page.locator("#conflicts")).to_have_count(0)
    assert [lesson.id for lesson in app.system.lessons()] == [lesson.id for lesson in lessons[-left:]]
