import re
import threading

import pytest
from playwright.sync_api import expect

from reflexion_ui import models
from reflexion_ui.core.errors import ModelError
from reflexion_ui.models import ModelInfo
from tests.conftest import CORRECTION, REWORDED, WARRANTY

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("box", ["comment", "question"])
def test_correct_it_once_and_it_stays_corrected(app, model, box):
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

    app.type(box, CORRECTION)
    if box == "question":
        app.button("Save it as one").click()
    expect(app.attempts).to_contain_text(["cannot", CORRECTION, "Agrees with your correction"])
    expect(app.attempts.nth(1)).to_contain_text("Lesson saved")
    expect(page.locator(".answer")).to_have_text(["It is covered for 37 months."])
    expect(page.locator("#chart .scatterlayer .point")).to_have_count(4)
    app.button("Show changes").click()
    expect(app.attempts.last.locator("del, ins")).to_have_text(["12", "37"])

    page = app.restart()
    app.ask(REWORDED)
    expect(app.answer).to_have_text("It is covered for 37 months.")
    expect(page.locator(".lesson-chip")).to_contain_text(CORRECTION)
    app.button("Answer without it").click()
    expect(page.locator(".comparison .text")).to_contain_text(["37 months", "12 months"])


def test_votes_count_once_survive_a_reload_and_can_be_taken_back(app, model):
    model.answers("One year.", "Two years.")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down", "#transcript").dblclick(delay=150)
    expect(app.answer).to_have_text("Two years.")
    app.settle()
    app.button("Thumbs up", "#transcript").click()
    expect(app.attempts).to_contain_text(["Lesson saved", "You approved it"])
    page.locator("#question textarea").fill("half a thought")

    page.reload()
    expect(app.attempts).to_have_count(2)
    for attempt, thumb in zip(app.attempts.all(), ["Thumbs down", "Thumbs up"], strict=True):
        expect(attempt.locator(".vote[aria-pressed=true]")).to_have_accessible_name(thumb)
    expect(page.locator("#question textarea")).to_have_value("half a thought")
    app.button("Thumbs up", "#transcript").click()
    expect(app.attempts).to_contain_text(["Provisional lesson", "not checked"])
    assert app.system.lessons() == []


def test_a_correction_replaces_the_retry_and_a_better_answer_starts_from_the_old_one(app, model):
    model.answers("One year.", "Perhaps [wait] never")
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Thumbs down", "#transcript").click()
    expect(app.answer).to_have_text("Perhaps")
    app.type("comment", CORRECTION)
    expect(app.attempts).to_contain_text([CORRECTION, "Stopped before the end", "37 months"])
    app.settle()

    app.button("Write the answer").click()
    expect(page.locator("#better textarea")).to_have_value("It is covered for 37 months.")
    page.locator("#better textarea").fill("37 months, on **parts**.")
    app.button("Save").click()
    expect(app.answer.locator("strong")).to_have_text("parts")
    expect(page.locator("#better")).to_be_hidden()


def test_stop_reload_and_switching_in_the_middle_of_an_answer(app, model):
    model.answers("First [wait] part", "Second [wait] part")
    page = app.visit()
    app.type("question", "One")
    expect(app.answer).to_have_text("First")
    app.button("Stop").click()
    expect(app.answer).to_contain_text("Stopped before the end")

    app.type("question", "Two")
    expect(app.answer).to_have_text("Second")
    page.reload()
    expect(app.answer).to_have_text("Second")
    app.button("+ New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    model.released.set()
    app.button("One").click()
    expect(app.answer).to_have_text("Second part")


def test_an_earlier_turn_can_be_reflected_on_and_corrected(app):
    page = app.visit()
    page.locator(".example", has_text=WARRANTY).click()
    expect(app.answer).to_contain_text("12 months")
    app.settle()
    app.ask("Name a colour.")
    app.button("Attempt 1 of 1").first.click()
    expect(page.locator(".turn.selected")).to_contain_text(WARRANTY)
    app.button("Reflect anyway").click()
    expect(app.attempts).to_have_count(2)
    app.settle()
    app.button("Correct it", "#board").last.click()
    expect(page.locator("#correction")).to_contain_text("Correct attempt 2")
    app.type("comment", CORRECTION)
    expect(page.locator(".answer")).to_contain_text(["37 months", "Written before your correction"])


def test_conversations_are_renamed_and_deleted(app):
    app.system.ask("Older")
    page = app.visit()
    app.ask("Newer")
    app.button("Rename", "li.open").click()
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.type("<b>Mine</b>\n")
    expect(page.locator("#conversations .title")).to_have_text(["<b>Mine</b>", "Older"])
    app.button("Delete", "li.open").click()
    app.button("Delete", ".confirm").click()
    expect(page.locator("#conversations .title")).to_have_text(["Older"])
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
    expect(app.answer).to_have_text("Waiting for the model")
    go_on.set()
    expect(app.answer).to_contain_text("It is gated. Set HF_TOKEN.")
    app.button("Edit the question").click()
    expect(page.locator("#question textarea")).to_have_value(WARRANTY)

    app.button("Send").click()
    expect(app.answer).to_contain_text("12 months")
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.locator("#status")).to_contain_text("Built with Llama")


def test_settings_take_effect_and_progress_follows(app):
    page = app.visit()
    app.tab("Progress")
    expect(page.locator("#trajectories")).to_contain_text("Scores will appear here")
    app.tab("Settings")
    expect(page.get_by_label("System prompt")).not_to_have_value("")  # the saved settings have been drawn
    page.get_by_label("number input for Answer length").fill("2")
    page.get_by_label("Memory").uncheck()
    page.get_by_role("radio", name="Off").check()
    page.get_by_label("System prompt").fill("Be a pirate.")
    app.tab("Progress")
    app.tab("Settings")
    expect(page.get_by_label("System prompt")).to_have_value("Be a pirate.")
    app.tab("Chat")
    app.ask(WARRANTY)
    expect(app.answer).to_contain_text("Cut off at the length limit")
    saw = app.system.store.turns()[0].best.saw.settings
    assert (saw["max_tokens"], saw["memory"], saw["system_prompt"]) == (2, False, "Be a pirate.")
    assert saw["auto_retry"] is False

    app.button("Thumbs up", "#transcript").click()
    expect(app.attempts).to_contain_text(["You approved it"])
    app.tab("Progress")
    expect(page.locator(".cards")).to_contain_text("100%")
    expect(page.locator("#trajectories .annotation")).to_have_text(["Your votes", "The judge"])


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


def test_by_keyboard_alone(app):
    page = app.visit()
    expect(page.locator("#question textarea")).to_be_focused()
    page.keyboard.type(WARRANTY + "\n")
    expect(page.locator(".score")).to_be_visible()
    app.settle()
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.dataset.action") == "correct":
            break
    page.keyboard.press("Enter")
    page.keyboard.type(CORRECTION + "\n")
    expect(app.answer).to_contain_text("37 months")


def test_a_better_answer_in_the_making_stays_with_its_attempt(app):
    page = app.visit()
    app.ask(WARRANTY)
    app.button("Write the answer").click()
    page.locator("#better textarea").fill("A draft about the X200")
    app.ask("Name a colour.")
    expect(page.locator("#better")).to_be_hidden()
    app.button("Attempt 1 of 1").first.click()
    expect(page.locator(".turn.selected")).to_contain_text(WARRANTY)
    expect(page.locator("#better textarea")).to_have_value("A draft about the X200")
    page.wait_for_url(lambda url: "turn=" in url)
    page.reload()
    expect(page.locator(".turn.selected")).to_contain_text(WARRANTY)
    expect(page.locator("#better textarea")).to_have_value("A draft about the X200")
    app.button("Save").click()
    expect(page.locator(".turn.selected")).to_contain_text("A draft about the X200")
    page.reload()
    expect(app.attempts).to_have_count(2)
    expect(page.locator("#better")).to_be_hidden()


def test_a_lesson_that_gave_a_corrected_answer_can_be_replaced_from_the_chat(app, model):
    row = app.system.teach("Do you offer finance?", "Yes, 0% finance over 12 months.")
    model.answers(row.text, "Yes, over 24 months.")
    model.verdicts["checker", "monthly"] = True
    app.visit()
    app.ask("can i pay monthly")
    app.type("comment", "its 24 months now")
    app.button("Replace it").click()
    expect(app.page.locator(".lesson-chip")).to_contain_text("since superseded")
    assert [lesson.text for lesson in app.system.lessons()] == ["its 24 months now"]


def test_the_score_stays_beside_a_long_answer_and_a_second_tab_catches_up(app, model):
    model.answers("\n\n".join(f"Point {number}." for number in range(40)))
    page = app.visit()
    app.ask(WARRANTY)
    expect(page.locator("#board .cost")).to_be_in_viewport()
    expect(page.locator(".score")).to_be_in_viewport(ratio=1)
    app.system.ask(REWORDED, conversation_id=app.system.store.conversations()[0].id)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".turn")).to_have_count(2)
