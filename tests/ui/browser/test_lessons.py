import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION, REWORDED, WARRANTY, until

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

    page.locator("#search textarea").fill("x200")
    expect(lessons).to_have_count(1)
    app.button("Edit").click()
    expect(page.get_by_label("Answer or advice")).to_have_value("37 months.")
    page.get_by_label("Answer or advice").fill("38 months.")
    app.button("Save").click()
    app.button("Pin").click()
    expect(lessons).to_contain_text(["Pinned"])
    assert [lesson.text for lesson in app.system.recall(REWORDED)] == ["38 months."]

    app.button("Disable").click()
    expect(lessons).to_have_count(0)
    page.get_by_label("Show", exact=True).click()
    page.get_by_role("option", name="All").click()
    app.button("Delete", "#lessons").click()
    expect(lessons).to_contain_text(["Deleted"])
    assert app.system.recall(REWORDED) == []
    app.button("Restore").click()
    app.button("Every question").click()
    expect(app.button("Every question")).to_have_attribute("aria-pressed", "true")
    assert [lesson.text for lesson in app.system.recall("Hello")] == ["38 months."]


def test_probe_recheck_tree_and_the_way_back_to_the_turn(app, model):
    app.system.feedback(app.system.ask(WARRANTY).best.id, comment=CORRECTION)
    app.system.teach("What is the warranty on the X300?", "2 years.")
    page = app.visit()
    app.tab("Lessons")
    app.type("probe", REWORDED)
    expect(page.locator("#matches .match")).to_contain_text(["Recalled"])
    expect(page.locator("#matches")).to_contain_text("importance 0.70")

    model.answers("37 months.", "Held [wait] up")
    app.button("Re-check all").click()
    expect(page.locator("#recheck")).to_contain_text("Checked 1 of 2")
    until(lambda: not model.replies["actor"])
    app.button("Stop").click()
    app.button("Re-check all").click()
    expect(page.locator("#recheck")).to_contain_text("1 hold, 1 do not")
    expect(page.locator("#recheck .match")).to_contain_text("X300")

    app.button("Find insights").click()
    expect(page.locator(".tree .node")).to_contain_text(["Provisional", "warranty", "warranty"])
    app.button("Keep", "#tree").click()
    expect(page.locator("article.lesson")).to_have_count(3)

    app.button("Go to the turn").click()
    expect(app.attempts).to_contain_text([CORRECTION, "37 months"])
    expect(app.answer).to_be_visible()
    page.get_by_label("Where the lesson applies").select_option("always")
    app.tab("Lessons")
    expect(page.locator("article.lesson", has_text=CORRECTION).locator("[aria-pressed=true]")).to_have_text(
        "Every question"
    )


def test_teaching_from_a_file(app, tmp_path):
    page = app.visit()
    app.tab("Lessons")
    for content, said in [
        ("Topic,Text,More\na,b,c", "'Topic', 'Text'"),
        ("Q;A\nWhen do we open?;At nine.\nWho?;", "row 3: skipped (the answer is empty)"),
    ]:
        (file := tmp_path / "faq.csv").write_text(content)
        with page.expect_file_chooser() as chooser:
            app.button("Choose a file").click()
        chooser.value.set_files(file)
        expect(page.locator("#imported")).to_contain_text(said)
    expect(page.locator("article.lesson")).to_contain_text(["At nine."])
