"""Input belongs to the thing that it was typed for, and no click destroys it."""

import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION, WARRANTY, texts, until
from tests.ui.browser.conftest import PHONE

pytestmark = pytest.mark.browser


def test_a_draft_stays_with_its_attempt_and_the_box_follows_a_retry(app, model):
    app.system.ask("Name a colour.")
    model.answers("One year.", "Two years.", "Perhaps [wait] three.")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down", "#transcript").click()
    expect(page.locator("#correction header")).to_have_text(f"Correct attempt 2“Two years.” to “{WARRANTY}”")
    app.settle()

    app.button("Thumbs down", "#transcript").click()
    expect(app.answer).to_have_text("Perhaps")
    app.box("comment").fill(CORRECTION)
    model.released.set()
    app.settle()
    expect(app.button("Thumbs down", "#transcript")).not_to_be_focused()
    app.button("Name a colour.").click()
    expect(page.locator("#correction header")).to_contain_text("Name a colour.")
    expect(app.box("comment")).to_have_value("")
    app.button(WARRANTY).click()
    expect(page.locator("#correction h2")).to_have_text("Correct attempt 2")
    app.button("Reflect and retry").click()
    expect(app.attempts.nth(1)).to_contain_text(CORRECTION)
    expect(app.box("comment")).to_have_value("")


def test_a_thumbs_up_sets_a_correction_aside_keeps_the_focus_and_a_note_spares_a_written_answer(app, model):
    page = app.visit()
    app.ask(WARRANTY)
    app.type("comment", CORRECTION)
    expect(app.answer).to_contain_text("37 months")
    app.settle()
    up = app.button("Thumbs up", "#board").first
    up.press("Enter")
    expect(app.attempts.first).to_contain_text(f"Set aside: {CORRECTION}")
    expect(up).to_be_focused()

    app.button("Write the answer").click()
    app.box("better").fill("My own words")
    app.box("comment").fill("Parts only.")
    app.button("Save as note").click()
    expect(app.attempts.first.locator("blockquote")).to_have_text("Parts only.")
    expect(app.box("better")).to_have_value("My own words")
    app.button("Restore").click()
    expect(app.attempts.first).to_contain_text("Set aside: Parts only.")
    assert texts(app.system.lessons()) == [CORRECTION]

    model.answers("You have 37 months of cover.")
    down = app.button("Thumbs down", "#transcript")
    down.press("Enter")
    expect(app.attempts).to_have_count(3)
    app.settle()
    expect(down).to_be_focused()
    assert page.locator(".notice.error").count() == 0


def test_searching_never_types_into_an_editor_and_the_recall_panel_follows_an_edit(app):
    app.system.teach(WARRANTY, "37 months.")
    app.system.teach("When do we open?", "At nine.")
    page = app.visit()
    app.tab("Lessons")
    expect(app.button("Edit")).to_have_count(2)
    app.type("probe", WARRANTY)
    expect(page.locator("#matches")).to_contain_text("37 months.")
    app.button("Edit").last.click()
    page.get_by_label("Answer or advice").fill("38 months.")
    app.box("search").click()
    page.keyboard.type("open")
    expect(page.locator(".editor")).to_have_count(0)
    app.box("search").fill("")
    page.keyboard.type("warranty", delay=60)
    expect(page.locator("article.lesson")).to_have_count(0)
    expect(app.box("search")).to_have_value("warranty")
    expect(page.locator(".editor textarea").first).to_have_value(WARRANTY)
    expect(page.get_by_label("Answer or advice")).to_have_value("38 months.")
    app.button("Save").click()
    expect(page.locator("#matches")).to_contain_text("38 months.")


def test_settings_are_saved_on_leaving_and_faulty_roles_are_kept(app):
    page = app.visit()
    app.tab("Settings")
    expect(page.get_by_label("Token budget")).to_have_value("6000")
    page.get_by_label("Token budget").fill("")
    page.keyboard.type("50")
    page.wait_for_timeout(500)
    assert app.system.options.token_budget == 6000
    page.keyboard.type("0\t")
    page.get_by_label("range slider for Most attempts").press("ArrowRight")
    until(lambda: (app.system.options.token_budget, app.system.options.max_attempts) == (500, 4))
    app.button("Restore the defaults").click()
    expect(page.get_by_label("Token budget")).to_have_value("6000")
    app.button("Undo that").click()
    expect(page.get_by_label("Token budget")).to_have_value("500")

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


def test_an_ended_login_says_so_and_a_draft_is_only_its_owners(app):
    app.configure(auth="ann:pw,bo:pw")
    page = app.visit(login=("ann", "pw"))
    app.ask(WARRANTY)
    page.wait_for_timeout(1000)  # a stream that is cut makes Gradio itself go to the login
    app.context.clear_cookies()
    app.type("question", "Ann's secret")
    expect(page.locator("#login-ended")).to_be_visible()
    app.log_in("ann", "pw")
    app.button("Log in again").click()
    expect(page.locator("#login-ended")).to_have_count(0)
    expect(app.box("question")).to_have_value("Ann's secret")

    app.log_in("bo", "pw")
    page.reload()
    expect(page.locator("#conversations")).to_contain_text("bo ·")
    expect(app.box("question")).to_have_value("")
    page.get_by_role("link", name="Log out").click()
    expect(page.locator("input[type=password]")).to_be_visible()
    app.errors.clear()  # Gradio reports each refused request


def test_a_failure_stays_in_its_chat_and_errors_show_on_a_phone(app, model):
    model.replies["actor"].append(["[wait]", RuntimeError("index 7 is out of bounds")])
    page = app.visit()
    app.type("question", WARRANTY)
    expect(app.answer).to_have_text("Thinking")
    app.button("+ New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    model.released.set()
    app.button("Open that chat").click()
    expect(app.answer).to_contain_text("Something went wrong")
    page.reload()
    app.button("Try again", "#transcript").click()
    expect(app.answer).to_have_text("It is covered for 12 months.")
    app.settle()
    with page.expect_download() as download:
        app.button("Download", "li.open").click()
    assert download.value.suggested_filename == "What is the warranty on the X200.md"

    page.set_viewport_size(PHONE)
    page.reload()
    app.button("Reflect and retry").click()
    expect(page.locator(".notice.error")).to_be_in_viewport(ratio=1)
    app.button("Dismiss").click()
    expect(page.locator(".notice.error")).to_have_count(0)


def test_columns_and_the_encoding_are_picked_and_an_import_is_undone(app, tmp_path):
    (file := tmp_path / "faq.csv").write_bytes("Nr;Temat;Opis\n1;Jaka gwarancja?;Dwadzieścia miesięcy".encode("cp1250"))
    page = app.visit()
    app.tab("Lessons")
    app.choose("Encoding", "Western European (Windows)")
    app.upload("Choose a file", file)
    page.get_by_label("Question column").select_option("Temat")
    page.get_by_label("Answer column").select_option("Opis")
    app.button("Use these columns").click()
    expect(page.locator("#imported")).to_contain_text("1 added")
    expect(page.locator("#imported .match")).to_contain_text("Dwadzieœcia")
    app.choose("Encoding", "Central European (Windows)")
    app.button("Use these columns").click()
    expect(page.locator("article.lesson")).to_contain_text(["Dwadzieścia miesięcy"])
    assert texts(app.system.curation.all().values()) == ["Dwadzieścia miesięcy"]
    app.button("Undo", "#imported").click()
    expect(page.locator("article.lesson")).to_have_count(0)
