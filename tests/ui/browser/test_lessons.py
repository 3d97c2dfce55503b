import pytest
from playwright.sync_api import expect

from reflexion_ui import models
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts, until
from tests.encoders import WordEncoder

pytestmark = pytest.mark.browser


def test_a_lesson_is_added_edited_pinned_disabled_deleted_and_restored(app):
    app.system.teach(WARRANTY, "37 months.")
    page = app.visit()
    lessons = page.locator("article.lesson")
    app.tab("Lessons")
    app.button("Add a lesson").click()
    page.locator(".editor").get_by_label("Question", exact=True).fill("When do we open?")
    page.get_by_label("Answer or advice").fill("At <b>nine</b>.")
    app.button("Save").click()
    expect(lessons).to_contain_text(["At <b>nine</b>.", "37 months."])

    app.box("search").fill("x200")
    expect(lessons).to_have_count(1)
    app.from_menu(lessons, "Edit and see details")
    expect(page.get_by_label("Answer or advice")).to_have_value("37 months.")
    page.get_by_label("Answer or advice").fill("38 months.")
    app.button("Save").click()
    expect(page.locator(".editor")).to_have_count(0)
    app.from_menu(lessons, "Pin")
    expect(lessons).to_contain_text(["Pinned"])
    assert [lesson.text for lesson in app.system.recall(REWORDED)] == ["38 months."]

    app.from_menu(lessons, "Disable")
    expect(lessons).to_have_count(0)
    page.get_by_label("Show", exact=True).click()
    page.get_by_role("option", name="All").click()
    app.from_menu(lessons, "Delete")
    expect(lessons).to_contain_text(["Deleted"])
    assert app.system.recall(REWORDED) == []
    app.from_menu(lessons, "Put in use")
    expect(lessons).not_to_contain_text(["Deleted"])
    page.get_by_label("Where the lesson applies").select_option("always")
    until(lambda: texts(app.system.recall("Hello")) == ["38 months."])


def test_a_thousand_lessons_are_searched_selected_and_changed_together(app, monkeypatch):
    monkeypatch.setattr(models, "load_encoder", lambda *_: WordEncoder())
    app.configure(chat_page=True)
    rows = [Row("row", f"Price of {'bolt' if number % 4 else 'nut'} {number}?", f"£{number}") for number in range(1000)]
    teach_rows(app.system, rows)
    page = app.visit()
    app.tab("Lessons")
    bar = page.locator(".selection")
    expect(bar).to_contain_text("1,000 lessons")
    app.box("search").fill("nut")
    expect(bar).to_contain_text("250 lessons")
    page.get_by_role("checkbox", name="Select all").click()
    expect(bar).to_contain_text("250 selected")
    app.lesson("£996").get_by_role("checkbox").click()
    expect(bar).to_contain_text("249 selected")
    app.button("Delete", ".selection").click()
    expect(bar).to_contain_text("249 lessons deleted")
    assert len(app.system.lessons()) == 751
    app.button("Undo", ".selection").click()
    expect(bar).to_contain_text("250 lessons")

    page.get_by_role("checkbox", name="Select all").click()
    app.box("search").fill("nut 996")  # what is no longer on show is left alone
    expect(bar).to_contain_text("1 selected")
    app.button("Publish", ".selection").click()
    expect(bar).to_contain_text("1 lesson published")
    assert texts(app.system.sharing.lessons()) == ["£996"]


def test_probe_recheck_tree_and_the_way_back_to_the_turn(app, model):
    app.system.feedback(app.system.ask(WARRANTY).best.id, comment=CORRECTION)
    app.system.teach("What is the warranty on the X300?", "2 years.")
    page = app.visit()
    app.tab("Lessons")
    app.type("probe", REWORDED)
    expect(page.locator("#matches .match")).to_contain_text(["Used"])
    expect(page.locator("#matches")).to_contain_text("It is close to this question.")

    model.answers("37 months.", "Held [wait] up")
    app.button("Check them").click()
    expect(page.locator("#recheck")).to_contain_text("Checked 1 of 2")
    until(lambda: not model.replies["actor"])
    app.button("Stop").click()
    app.button("Check them").click()
    expect(page.locator("#recheck")).to_contain_text("1 hold, 1 do not")
    expect(page.locator("#recheck .match")).to_contain_text("X300")

    app.button("Find insights").click()
    expect(page.locator(".tree .node")).to_contain_text(["Waiting for you", "warranty", "warranty"])
    app.button("Keep", "#tree").click()
    expect(page.locator("article.lesson")).to_have_count(3)

    app.from_menu(app.lesson(CORRECTION), "Go to the chat")
    expect(app.attempts).to_contain_text([CORRECTION, "37 months"])
    expect(app.answer).to_be_visible()
    app.attempts.get_by_label("Where the lesson applies").select_option("always")
    until(lambda: app.system.lessons()[0].reach == "always")
    app.tab("Lessons")
    expect(app.lesson(CORRECTION).get_by_label("Where the lesson applies")).to_have_value("always")


def test_teaching_from_a_file(app, tmp_path):
    page = app.visit()
    app.tab("Lessons")
    for content, said in [
        ("Topic,Text,More\na,b,c", "'Topic', 'Text'"),
        ("Q;A\nWhen do we open?;At nine.\nWho?;", "row 3: skipped (the answer is empty)"),
    ]:
        (file := tmp_path / "faq.csv").write_text(content)
        with page.expect_file_chooser() as chooser:
            app.button("Teach from a file").click()
        chooser.value.set_files(file)
        expect(page.locator("#imported")).to_contain_text(said)
    expect(page.locator("article.lesson")).to_contain_text(["At nine."])
