import pytest
from playwright.sync_api import expect

from tests.conftest import WARRANTY

pytestmark = pytest.mark.browser


def choose(page, label, option):
    page.locator("#choices").get_by_label(label).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_method_and_a_document_are_picked_and_the_steps_show_as_they_happen(app, model, tmp_path):
    (tmp_path / "manual.md").write_text("# Terms\nThe warranty on the X200 is 48 months. <img src=x>")
    page = app.visit()
    expect(page.locator("#talk textarea:visible")).to_have_count(1)
    page.locator("#choices > button").click()
    choose(page, "Method", "react")
    page.locator("#choices input[type=file]").set_input_files(tmp_path / "manual.md")
    expect(page.locator("#choices > button")).to_contain_text("react · 1 document")

    model.replies["thinker"] += ["I must [wait] look.", "X200", "Done."]
    model.chooses("search", "finish")
    app.type("question", WARRANTY)
    expect(page.locator(".steps .live")).to_contain_text("I must")
    model.released.set()
    expect(page.locator(".steps li")).to_contain_text(["I must look.", "X200", "<img src=x>", "Done."])
    expect(app.answer).to_contain_text("Sources: manual.md, Terms")
    expect(page.locator(".cost")).to_contain_text("tokens")
    app.button("Remove manual.md").click()
    app.button("Remove").click()
    expect(page.locator("#choices > button")).not_to_contain_text("document ·")
    expect(page.locator("#documents .tag")).to_have_count(0)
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

    choose(page, "Check against…", "An expected answer")
    page.locator("#expected textarea").fill("12")
    app.ask(WARRANTY)
    expect(page.locator(".score-cell")).to_contain_text("Matches the expected answer")
    expect(page.locator("#expected textarea")).to_have_value("")

    choose(page, "Check against…", "My rubric")
    page.locator("#rubric textarea").fill("Be kind.")
    expect(page.locator("#choices > button")).to_contain_text("my rubric")
    model.faults("It is covered for 12 months.", "Be kind.")
    app.ask("Hello")
    expect(page.locator(".score-cell").first).to_contain_text("It seems to break the rule")
