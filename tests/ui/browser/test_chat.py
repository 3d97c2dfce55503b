import re
import threading

import pytest
from playwright.sync_api import expect

from reflexion_ui import models
from reflexion_ui.errors import ModelError
from reflexion_ui.models import ModelInfo
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts
from tests.ui.browser.conftest import PHONE

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("way", ["Correct", "the one box"])
def test_correct_it_once_and_it_stays_corrected(app, model, way):
    model.answers("I cannot [wait] say.")
    model.logprobs = {"cannot": -5}
    app.system.preferences.change(auto_retry=True)
    page = app.visit()
    expect(page.locator("#status")).to_contain_text("scripted · float32 · CPU")
    app.type("question", WARRANTY)
    expect(app.answer).to_have_text("I cannot")
    expect(app.attempts).to_contain_text(["I cannot"])
    model.released.set()
    expect(page.locator(".score")).to_contain_text([re.compile(r"^\s*0\s"), "8.9"])
    expect(page.locator(".reflection")).to_contain_text("I guessed")
    app.settle()

    app.correct(CORRECTION) if way == "Correct" else app.type("question", CORRECTION)
    expect(app.attempts).to_contain_text(["cannot", f"Remembered: “{CORRECTION}”", "Agrees with your correction"])
    expect(page.locator(".question")).to_have_text([WARRANTY])
    expect(page.get_by_text("It is covered for 37 months.").locator("visible=true")).to_have_count(1)
    expect(page.locator("#chart .scatterlayer .point")).to_have_count(3)
    app.button("Details").last.click()
    expect(app.attempts.last.locator("del, ins")).to_have_text(["12", "37"])
    expect(page.locator(".prompt dd")).to_have_text([message["content"] for message in model.prompts["actor"][-1]])

    page = app.restart()
    app.ask(REWORDED)
    expect(app.answer).to_have_text("It is covered for 37 months.")
    expect(page.locator(".used")).to_contain_text(CORRECTION)
    app.button("Details").click()
    app.button(f"Answer without “{CORRECTION}”").click()
    expect(page.locator(".comparison .text")).to_contain_text(["12 months", "37 months"])


def test_each_guess_about_a_message_is_reversed_by_one_click(app, model):
    model.verdicts["corrects", "its 4 of us"] = True
    page = app.visit()
    app.ask(WARRANTY)
    app.type("question", "its 4 of us")
    expect(app.attempts.nth(1)).to_be_visible()
    app.button("I meant that as a question").click()
    expect(page.locator(".question")).to_have_text([WARRANTY, "its 4 of us"])
    app.settle()
    assert (app.system.lessons(), [len(turn.attempts) for turn in app.system.store.turns()]) == ([], [1, 1])
    app.button("I meant that as a correction").click()
    expect(page.locator(".question")).to_have_text([WARRANTY])
    expect(app.attempts.first).to_contain_text("Remembered: “its 4 of us”")


def test_an_answer_cannot_be_approved_while_it_is_written(app, model):
    model.answers("The first [wait] and the second half.")
    app.visit()
    app.type("question", WARRANTY)
    expect(app.answer).to_have_text("The first")
    expect(app.button("Thumbs up")).to_have_count(0)
    model.released.set()
    app.button("Thumbs up").click()
    expect(app.attempts).to_contain_text(["Remembered"])
    assert texts(app.system.lessons()) == ["The first and the second half."]


def test_the_page_says_when_the_server_is_gone_and_goes_on_when_it_is_back(app, model):
    model.answers("First [wait] part")
    page = app.visit()
    app.type("question", WARRANTY)
    expect(page.locator(".busy")).to_have_text("Writing")
    app.box("question").fill("half a thought")
    app.stop_server()
    expect(page.locator("#banner")).to_contain_text("lost touch with the server")
    expect(page.locator(".busy")).to_be_hidden()
    app.restart_server()
    expect(page.locator("#banner")).to_have_count(0)
    expect(app.attempts).to_contain_text(["Stopped before the end"])
    expect(app.box("question")).to_have_value("half a thought")
    app.errors.clear()  # Gradio reports the broken stream


def test_votes_count_once_survive_a_reload_and_can_be_taken_back(app, model):
    model.answers("One year.", "Two years.")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down").dblclick(delay=150)
    expect(app.answer).to_have_text("Two years.")
    app.settle()
    app.button("Thumbs up").last.click()
    expect(app.attempts).to_contain_text(["Remembered", "You approved it"])
    page.locator("#question textarea").fill("half a thought")

    page.reload()
    expect(app.attempts).to_have_count(2)
    for attempt, thumb in zip(app.attempts.all(), ["Thumbs down", "Thumbs up"], strict=True):
        expect(attempt.locator(".vote[aria-pressed=true]")).to_have_accessible_name(thumb)
    expect(page.locator("#question textarea")).to_have_value("half a thought")
    app.button("Thumbs up").last.click()
    expect(app.attempts).to_contain_text(["only if you approve", "Not checked"])
    assert app.system.lessons() == []


def test_a_correction_replaces_the_retry_and_a_better_answer_starts_from_the_old_one(app, model):
    model.answers("One year.", "Perhaps [wait] never")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down").last.click()
    expect(app.answer).to_have_text("Perhaps")
    app.correct(CORRECTION, app.attempts.first)
    expect(app.attempts).to_contain_text([CORRECTION, "Stopped before the end", "37 months"])
    app.settle()

    app.button("Edit").last.click()
    expect(page.locator("textarea:focus")).to_have_value("It is covered for 37 months.")
    page.keyboard.press("Control+A")
    page.keyboard.type("37 months,\non **parts**.")
    page.keyboard.press("Control+Enter")
    expect(app.answer.locator("strong")).to_have_text("parts")
    expect(page.locator("form.open")).to_have_count(0)
    assert app.system.store.turns()[0].answer == "37 months,\non **parts**."


def test_stop_reload_and_switching_in_the_middle_of_an_answer(app, model):
    model.answers("First [wait] part", "Second [wait] part")
    page = app.visit()
    app.type("question", "One")
    expect(app.answer).to_have_text("First")
    app.button("Stop").click()
    expect(app.attempts).to_contain_text(["Stopped before the end"])
    expect(app.button("Thumbs up")).to_have_count(0)

    app.type("question", "Two")
    expect(app.answer).to_have_text("Second")
    page.reload()
    expect(app.answer).to_have_text("Second")
    app.button("+ New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    model.released.set()
    app.button("One").click()
    expect(app.answer).to_have_text("Second part")


def test_an_earlier_turn_is_folded_and_can_be_reflected_on_and_corrected(app):
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Details").click()
    app.button("Reflect on it and try again").click()
    expect(app.attempts).to_have_count(2)
    app.settle()
    app.ask("Name a colour.")
    earlier = page.locator(".turn").first.locator(".attempt")
    expect(earlier).to_have_count(1)
    app.button("Show all 2 attempts").click()
    expect(earlier).to_have_count(2)
    app.correct(CORRECTION, earlier.last)
    expect(earlier.last).to_contain_text("37 months")
    expect(app.attempts).to_contain_text(["Written before your correction"])


def test_conversations_are_searched_renamed_and_deleted(app):
    app.system.ask("Do quokkas swim?", conversation_id=app.system.ask("Older").conversation_id)
    page = app.visit()
    app.ask("Newer")
    titles, row = page.locator("#conversations .title"), page.locator("li.open")
    app.box("chat-search").fill("SWIM quokka")
    expect(titles).to_have_text(["OlderDo quokkas swim?"])
    app.box("chat-search").fill("")
    row.get_by_label("Rename, download or delete").click()
    row.get_by_label("Title").fill("<b>Mine</b>")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["<b>Mine</b>", "Older"])
    app.from_menu(row, "Delete…")
    app.button("Delete this chat").click()
    expect(titles).to_have_text(["Older"])
    expect(page.locator(".welcome")).to_be_visible()


def test_markdown_code_and_maths_are_drawn_and_markup_stays_text(app, model):
    hostile = "<img src=x onerror=alert(1)> ${alert(1)} {{value}} `"
    text = f"$x^2$ costs $5 or $6.\n\n```python\ndef f(): pass\n```\n\n![a](http://127.0.0.1:9/a.png) {hostile}"
    model.answers(text)
    page = app.visit()
    app.ask(hostile)
    expect(page.locator(".question")).to_have_text(hostile)
    expect(app.answer.locator("math msup")).to_be_visible()
    expect(app.answer.locator("pre .k").first).to_have_text("def")
    expect(app.answer).to_contain_text("costs $5 or $6.")
    expect(page.locator("#chat img, #conversations img")).to_have_count(0)
    app.button("Copy").click()
    expect(app.button("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == text


def test_loading_shows_and_a_failed_question_can_go_back_to_the_box(app, model, monkeypatch):
    go_on, problems = threading.Event(), [ModelError("It is gated. Set HF_TOKEN.")] * 2

    def load(_, report):
        report("Downloading Llama", 0.4)
        go_on.wait(60)
        if problems:
            raise problems.pop()
        return model

    monkeypatch.setattr(models, "load_model", load)
    app.configure()
    model.info = ModelInfo("unsloth/Llama-3.2-3B-Instruct-bnb-4bit", "4-bit", "GPU", 4096)
    page = app.visit()
    expect(page.get_by_label("Downloading Llama")).to_have_attribute("value", "0.4")
    app.type("question", WARRANTY)
    expect(page.locator(".waiting")).to_have_text("Waiting for the model")
    go_on.set()
    expect(page.locator(".waiting")).to_contain_text("It is gated. Set HF_TOKEN.")
    app.button("Edit the question").click()
    expect(page.locator("#question textarea")).to_have_value(WARRANTY)

    app.button("Send").click()
    expect(app.answer).to_contain_text("12 months")
    expect(page.locator("#notice .notice")).to_have_count(0)
    expect(app.box("question")).to_have_value("")
    expect(page.locator("#status")).to_contain_text("Built with Llama")


def test_the_page_does_not_scroll_on_a_laptop_nor_sideways_on_a_phone(app, model):
    model.answers("A long line of words. " * 70 + "\n\n```\n" + "x" * 300 + "\n```")
    for size, axis in (({"width": 1366, "height": 768}, "Height"), ({"width": 375, "height": 667}, "Width")):
        page = app.visit(viewport=size, color_scheme="dark")
        app.ask("w" * 200)
        assert page.evaluate(f"document.documentElement.scroll{axis}") <= size[axis.lower()]
        expect(app.button("Send")).to_be_in_viewport(ratio=1)
        app.button("Send").click(trial=True)  # nothing covers it
        model.answers("A long line of words. " * 70 + "\n\n```\n" + "x" * 300 + "\n```")
        app.context.close()


def test_on_a_phone_correcting_is_one_tap_from_the_answer(app):
    page = app.visit(viewport=PHONE, has_touch=True)
    app.ask(WARRANTY)
    app.button("Correct").tap()
    expect(page.get_by_label("What was wrong or missing?")).to_be_focused()
    expect(app.button("Reflect and retry")).to_be_in_viewport(ratio=1)
    expect(app.answer).to_be_in_viewport(ratio=1)


def test_by_keyboard_alone(app):
    page = app.visit()
    expect(app.box("question")).to_be_focused()
    page.keyboard.type(WARRANTY + "\n")
    expect(page.locator(".score")).to_be_visible()
    app.settle()
    for _ in range(5):
        page.keyboard.press("Shift+Tab")
    expect(app.button("Correct")).to_be_focused()
    page.keyboard.type(f"\n{CORRECTION}\n")
    expect(app.answer).to_contain_text("37 months")
    expect(app.button("Correct").first).to_be_focused()
    page.keyboard.press("Control+Shift+O")
    expect(page.locator(".welcome")).to_be_visible()
    page.keyboard.type(REWORDED + "\n")
    expect(page.locator(".used")).to_contain_text(CORRECTION)


def test_an_edit_in_the_making_stays_with_its_attempt(app):
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Edit").click()
    draft = page.locator(".turn").first.get_by_label("The answer as it should be").first
    draft.fill("A draft about the X200")
    app.ask("Name a colour.")
    page.reload()
    expect(draft).to_have_value("A draft about the X200")
    expect(page.locator("form.open")).to_have_count(1)
    app.button("Save").click()
    expect(page.locator(".answer > .text").nth(1)).to_have_text("A draft about the X200")
    page.reload()
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.locator("form.open")).to_have_count(0)


def test_a_lesson_that_gave_a_corrected_answer_can_be_replaced_from_the_chat(app, model):
    row = app.system.teach("Do you offer finance?", "Yes, 0% finance over 12 months.")
    model.answers(row.text, "Yes, over 24 months.")
    model.verdicts["answers", "monthly"] = True
    app.visit()
    app.ask("can i pay monthly")
    app.correct("its 24 months now")
    app.button("Replace it").click()
    expect(app.page.locator(".used")).to_contain_text("since replaced")
    assert [lesson.text for lesson in app.system.lessons()] == ["its 24 months now"]


def test_the_score_stays_beside_a_long_answer_and_a_second_tab_catches_up(app, model):
    model.answers("\n\n".join(f"Point {number}." for number in range(40)))
    page = app.visit()
    app.ask(WARRANTY)
    expect(app.button("Correct")).to_be_in_viewport()
    expect(page.locator(".score")).to_be_in_viewport(ratio=1)
    app.system.ask(REWORDED, conversation_id=app.system.store.conversations()[0].id)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".turn")).to_have_count(2)
