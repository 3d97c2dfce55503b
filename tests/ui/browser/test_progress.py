import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION, WARRANTY

pytestmark = pytest.mark.browser


def test_settings_take_effect_and_progress_follows(app):
    page = app.visit()
    app.tab("Progress")
    expect(page.locator("#progress")).to_contain_text("Scores will appear here")
    app.tab("Settings")
    page.get_by_label("number input for Longest answer").fill("2")
    page.get_by_label("Memory").uncheck()
    page.get_by_role("radio", name="Never").check()
    page.get_by_label("Instructions for the model").fill("Be a pirate.")
    app.tab("Progress")
    app.tab("Settings")
    expect(page.get_by_label("Instructions for the model")).to_have_value("Be a pirate.")
    app.tab("Chat")
    app.ask(WARRANTY)
    expect(app.attempts).to_contain_text(["Cut off at the length limit"])
    saw = app.system.store.turns()[0].best.saw.settings
    assert (saw["max_tokens"], saw["memory"], saw["system_prompt"]) == (2, False, "Be a pirate.")
    assert saw["auto_retry"] is False

    app.button("Thumbs up").last.click()
    expect(app.attempts).to_contain_text(["You approved it"])
    app.tab("Progress")
    expect(page.locator("#accepted-in-words")).to_contain_text("You accepted 1 of 1")


def test_progress_counts_corrections_as_failures_and_a_point_opens_its_turn(app, model):
    app.system.feedback(app.system.ask(WARRANTY).best.id, comment=CORRECTION)
    model.answers("One year.")
    again = app.system.ask(WARRANTY)
    app.system.feedback(again.best.id, comment=CORRECTION)
    for number in range(4):
        app.system.feedback(app.system.ask(f"Name {number} colours.").best.id, rating="up")
    page = app.visit()
    app.tab("Progress")
    expect(page.locator("#accepted-in-words")).to_contain_text("3 of the last 3 first answers, and 1 of the 3 before")
    expect(page.locator("#repeats")).to_contain_text("1 of 2 corrections was needed again")
    point = page.locator("#trajectories .point").nth(2)
    point.scroll_into_view_if_needed()
    # Plotly resizes a new chart a moment later, and drops a click that is under way.
    page.wait_for_function("[...document.querySelectorAll('.js-plotly-plot')].every((chart) => !chart._resolveResize)")
    point.click(force=True, delay=100)
    expect(page.locator(".question")).to_have_text(["Name 0 colours."])
    expect(page.locator(".question")).to_be_visible()
    app.tab("Progress")
    app.button("Go to the chat").click()
    expect(page.locator(f"#turn-{again.id}")).to_be_visible()
