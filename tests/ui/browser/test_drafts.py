"""Input belongs to the thing that it was typed for, and no click destroys it."""

import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION, WARRANTY, texts, until
from tests.ui.browser.conftest import PHONE

pytestmark = pytest.mark.browser


def test_a_draft_stays_with_its_attempt_through_a_retry_a_cancel_and_another_chat(app, model):
    app.system.ask("Name a colour.")
    model.answers("One year.", "Perhaps [wait] two.")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down").click()
    expect(app.answer).to_have_text("Perhaps")
    app.button("Correct").click()
    page.keyboard.type("No, it's ")
    model.released.set()
    app.settle()
    page.keyboard.type("37 months.")
    page.keyboard.press("Escape")
    expect(page.locator("form.open")).to_have_count(0)
    app.button("Name a colour.").click()
    expect(page.locator(".question")).to_have_text("Name a colour.")
    expect(page.get_by_label("What was wrong or missing?")).to_have_value("")
    app.button(WARRANTY).click()
    expect(app.attempts).to_have_count(2)
    app.button("Correct").first.click()
    app.button("Reflect and retry").click()
    expect(app.attempts.first).to_contain_text(f"Remembered: “{CORRECTION}”")
    expect(page.locator("form.open")).to_have_count(0)


def test_enter_on_a_note_leaves_the_answer_approved_and_makes_no_rule(app):
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs up").click()
    app.button("Add a note").click()
    page.keyboard.type("Nice and short, thanks\n")
    expect(app.attempts).to_contain_text(["Remembered: “Nice and short, thanks”"])
    app.settle()
    (attempt,) = app.system.store.turns()[0].attempts
    assert (attempt.approved, [lesson.reach for lesson in app.system.lessons()]) == (True, ["question"])


def test_a_thumbs_up_sets_a_correction_aside_and_keeps_the_focus(app, model):
    page = app.visit()
    app.ask(WARRANTY)
    app.correct(CORRECTION)
    expect(app.answer).to_contain_text("37 months")
    app.settle()
    up = app.button("Thumbs up").first
    up.press("Enter")
    expect(app.attempts.first).to_contain_text(f"Set aside: {CORRECTION}")
    expect(up).to_be_focused()
    app.button("Restore").click()
    expect(app.attempts.first).to_contain_text("You corrected it")
    assert texts(app.system.lessons()) == [CORRECTION]

    model.answers("You have 37 months of cover.")
    down = app.button("Thumbs down").nth(1)
    down.press("Enter")
    expect(app.attempts).to_have_count(3)
    app.settle()
    expect(down).to_be_focused()
    assert page.locator(".notice.error").count() == 0


def test_a_question_that_is_sent_before_the_drafts_are_back_leaves_the_box(app):
    page = app.visit()
    app.box("question").fill(WARRANTY)
    page.wait_for_function("sessionStorage.drafts.includes('X200')")
    late = "Object.defineProperty(window, 'drafts', {set(d) { d.ready = new Promise((go) => (window.go = go)); "
    page.add_init_script(late + "Object.defineProperty(window, 'drafts', {value: d}) }, configurable: true})")
    page.reload()
    app.ask(WARRANTY)
    expect(app.box("question")).to_have_value("")
    page.evaluate("go()")
    app.button("Thumbs up").click()
    expect(app.attempts).to_contain_text(["You approved it"])
    expect(app.box("question")).to_have_value("")


def test_searching_never_types_into_an_editor_and_the_recall_panel_follows_an_edit(app):
    app.system.teach(WARRANTY, "37 months.")
    app.system.teach("When do we open?", "At nine.")
    page = app.visit()
    app.tab("Lessons")
    expect(app.lesson()).to_have_count(2)
    app.type("probe", WARRANTY)
    expect(page.locator("#matches")).to_contain_text("37 months.")
    app.from_menu(app.lesson("37 months."), "Edit and see details")
    page.get_by_label("Answer or advice").fill("38 months.")
    app.box("search").click()
    page.keyboard.type("open")
    expect(page.locator(".editor")).to_have_count(0)
    app.box("search").fill("")
    page.keyboard.type("warranty", delay=60)
    expect(app.lesson()).to_have_count(1)
    expect(app.box("search")).to_have_value("warranty")
    expect(page.locator(".editor textarea").first).to_have_value(WARRANTY)
    expect(page.get_by_label("Answer or advice")).to_have_value("38 months.")
    app.button("Save").click()
    expect(page.locator("#matches")).to_contain_text("38 months.")


def test_settings_are_saved_on_leaving_and_faulty_roles_are_kept(app):
    page = app.visit()
    app.tab("Settings")
    expect(page.get_by_label("Most writing for one question")).to_have_value("6000")
    page.get_by_label("Most writing for one question").fill("")
    page.keyboard.type("50")
    page.wait_for_timeout(500)
    assert app.system.options.token_budget == 6000
    page.keyboard.type("0\t")
    page.get_by_label("range slider for Most attempts").press("ArrowRight")
    until(lambda: (app.system.options.token_budget, app.system.options.max_attempts) == (500, 4))
    app.button("Restore the defaults").click()
    expect(page.get_by_label("Most writing for one question")).to_have_value("6000")
    page.get_by_label("range slider for Most attempts").press("ArrowLeft")
    until(lambda: app.system.options.max_attempts == 2)
    app.button("Undo that").click()
    expect(page.get_by_label("Most writing for one question")).to_have_value("500")
    assert app.system.options.max_attempts == 2

    page.get_by_label("More roles").fill("[editor\nprompt = 'Be plain.'")
    page.keyboard.press("Tab")
    expect(page.get_by_text("not valid TOML")).to_be_visible()
    page.reload()
    app.tab("Settings")
    expect(page.get_by_label("More roles")).to_have_value("[editor\nprompt = 'Be plain.'")
    expect(page.locator("#settings")).to_contain_text("Not in force yet")


def test_choices_outlast_a_reload_and_the_judge_lifts_the_rubric(app):
    page = app.visit()
    page.locator("#choices > button").click()
    app.choose("Method", "single")
    app.choose("Check against…", "My rubric")
    app.box("rubric").fill("Be kind.")
    app.choose("Check against…", "The judge")
    app.ask(WARRANTY)
    assert app.system.store.turns()[0].best.saw.settings["rubric"] == ""
    app.choose("Check against…", "An expected answer")
    app.box("expected").fill("12")
    until(lambda: app.system.preferences.drafts()["check"] == "An expected answer")
    page.reload()
    expect(page.locator("#choices > button")).to_contain_text("single · an expected answer")
    page.locator("#choices > button").click()
    expect(app.box("expected")).to_have_value("12")
    app.choose("Check against…", "My rubric")
    expect(app.box("rubric")).to_have_value("Be kind.")


def test_the_last_keystroke_before_a_reload_is_kept(app):
    type_and_reload = """(box) => {
      box.value = "12";
      box.dispatchEvent(new Event("input", { bubbles: true }));
      Storage.prototype.setItem = () => {}; // as if the page had gone at this instant
      location.reload();
    }"""
    page = app.visit()
    page.locator("#choices > button").click()
    app.choose("Check against…", "An expected answer")
    expect(page.locator("#choices > button")).to_contain_text("an expected answer")
    for name in ("expected", "question"):
        with page.expect_navigation():
            app.box(name).evaluate(type_and_reload)
        page.locator("#choices > button").click()
        expect(app.box(name)).to_have_value("12")


def test_an_ended_login_leaves_no_chat_on_show_and_a_draft_is_only_its_owners(app):
    app.configure(auth="ann:pw,bo:pw")
    page = app.visit(login=("ann", "pw"))
    app.ask(WARRANTY)
    app.box("question").fill("Ann's secret")
    app.context.clear_cookies()
    expect(page.locator("input[type=password]")).to_be_visible()
    app.log_in("ann", "pw")
    page.reload()
    expect(app.box("question")).to_have_value("Ann's secret")

    app.log_in("bo", "pw")
    page.reload()
    expect(page.locator("#conversations")).to_contain_text("bo ·")
    expect(app.box("question")).to_have_value("")
    page.get_by_role("link", name="Log out").click()
    expect(page.locator("input[type=password]")).to_be_visible()
    expect(page.get_by_text("Reflexion.")).to_be_visible()
    app.errors.clear()  # Gradio reports each refused request


def test_a_failure_stays_in_its_chat_and_errors_show_on_a_phone(app, model):
    model.replies["actor"].append(["[wait]", RuntimeError("index 7 is out of bounds")])
    page = app.visit()
    app.type("question", WARRANTY)
    expect(page.locator(".busy")).to_have_text("Writing")
    app.button("+ New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    model.released.set()
    app.button("Open that chat").click()
    expect(page.locator(".waiting")).to_contain_text("Something went wrong")
    page.reload()
    app.button("Try again", "#conversation").click()
    expect(app.answer).to_have_text("It is covered for 12 months.")
    app.settle()
    with page.expect_download() as download:
        app.from_menu(page.locator("li.open"), "Download as Markdown")
    assert download.value.suggested_filename == "What is the warranty on the X200.md"

    page.set_viewport_size(PHONE)
    page.reload()
    app.button("Edit").click()
    app.button("Save").click()
    expect(page.locator(".notice.error")).to_be_in_viewport(ratio=1)
    app.button("Dismiss").click()
    expect(page.locator(".notice.error")).to_have_count(0)


def test_columns_and_the_encoding_are_picked_and_any_import_is_undone(app, tmp_path):
    (file := tmp_path / "faq.csv").write_bytes("Nr;Temat;Opis\n1;Jaka gwarancja?;Dwadzieścia miesięcy".encode("cp1250"))
    (second := tmp_path / "more.csv").write_text("Q,A\nWhen do we open?,At nine.")
    page = app.visit()
    app.tab("Lessons")
    app.upload("Teach from a file", file)
    app.choose("Question column", "Temat")
    app.choose("Answer column", "Opis")
    app.choose("Encoding", "Western European (Windows)")
    app.button("Read it again").click()
    expect(page.locator("#imported")).to_contain_text("1 added")
    expect(page.locator("#imported .match")).to_contain_text("Dwadzieœcia")
    app.choose("Encoding", "Central European (Windows)")
    app.button("Read it again").click()
    expect(app.lesson()).to_contain_text(["Dwadzieścia miesięcy"])
    assert texts(app.system.curation.all().values()) == ["Dwadzieścia miesięcy"]
    app.upload("Teach from a file", second)
    expect(app.lesson()).to_have_count(2)
    page.reload()
    app.tab("Lessons")
    app.button("Undo faq.csv").click()
    app.button("Remove what it added").click()
    expect(app.lesson()).to_have_count(1)
    assert texts(app.system.lessons()) == ["At nine."]
