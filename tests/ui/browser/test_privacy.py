"""Nothing private gets out, and nobody who waits is dropped."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from reflexion_ui.errors import ModelError
from tests.conftest import CORRECTION, WARRANTY, texts, until
from tests.server.test_proxies import needs_nginx, nginx
from tests.system.test_inbox import FRANCE, reviewed
from tests.system.test_sharing import join

pytestmark = pytest.mark.browser


def test_a_second_tab_stops_showing_the_chats_after_a_logout(app):
    app.configure(auth="ann:pw", owner="ann")
    first = app.visit(login=("ann", "pw"))
    app.ask(WARRANTY)
    (second := app.context.new_page()).goto(first.url)
    expect(second.locator(".question")).to_have_text(WARRANTY)
    first.get_by_role("link", name="Log out").click()
    expect(second.locator("input[type=password]")).to_be_visible()
    assert WARRANTY not in second.content()
    app.errors.clear()  # Gradio reports each refused request


def test_a_second_tab_stops_showing_the_chats_once_they_are_deleted(app):
    app.configure(public=True)
    first = app.visit()
    app.ask(WARRANTY)
    (second := app.context.new_page()).goto(first.url)
    expect(second.locator(".question")).to_have_text(WARRANTY)
    app.tab("Settings")
    first.get_by_role("button", name="Delete all my data").click()
    first.get_by_role("button", name="for good").click()
    expect(second.locator(".welcome")).to_be_visible()


@needs_nginx
def test_a_browser_behind_a_bare_nginx_is_a_visitor(app):
    app.system.ask("What is my own salary?")
    expect(app.visit().locator("#conversations")).to_contain_text("salary")
    with nginx(app.url.rstrip("/"), "proxy_http_version 1.1;", as_the_owner=True) as url:
        (page := app.context.new_page()).goto(url)
        expect(page.locator("#notice")).to_contain_text("you are a visitor")
        assert "salary" not in page.content()
        page.close()


def test_a_note_that_arrives_while_the_owner_types_is_kept_until_it_has_its_reply(app):
    app.configure(grounded=True)
    turn = reviewed(cy := join(app.system, "cy"), FRANCE)
    page = app.visit()
    app.tab("Inbox")
    page.locator("#inbox .asked").click()
    page.get_by_label("The right answer").fill("Yes, for £9.")
    cy.outbox.send(turn.id, "Please call me")
    app.button("Refresh").click()
    expect(page.locator("#inbox .entries")).to_contain_text("Please call me")
    expect(page.get_by_label("The right answer")).to_have_value("Yes, for £9.")
    app.button("Teach it").click()
    expect(page.locator("#waiting")).to_contain_text("Please call me")
    assert [
        one["id"] for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical")
    ] == []
    app.button("I have replied").click()
    expect(page.locator("#waiting")).to_have_count(0)
    app.button("Show them").click()
    expect(page.locator("#handled")).to_contain_text("Please call me")


def test_a_typed_answer_outlasts_the_question_being_taken_back(app):
    (cy := join(app.system, "cy")).outbox.send((turn := cy.ask(FRANCE)).id)
    page = app.visit()
    app.tab("Inbox")
    page.locator("#inbox .asked").click()
    page.get_by_label("The right answer").fill("Yes, for £9.")
    cy.outbox.take_back(turn.id)
    app.button("Refresh").click()
    expect(page.locator("#inbox")).to_contain_text("has left the inbox")
    app.button("Teach it").click()
    until(lambda: texts(app.system.lessons()) == ["Yes, for £9."])


def test_with_the_model_down_and_no_storage_a_customer_hands_over_and_leaves_no_chat(app, model):
    app.configure(chat_page=True)
    page = app.visit()
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied') } })")
    page.goto(f"{app.url}chat")
    model.answers("Hello.", ModelError("It is down."))
    for count, question in enumerate(["Where is Jolanta's parcel?", FRANCE], 1):
        page.get_by_role("textbox", name="Your question", exact=True).last.fill(question)
        app.button("Send").click()
        expect(page.locator(".tools")).to_have_count(count)
    page.get_by_label("A note for the team").last.fill("Please call me")
    app.button("Send it").click()
    expect(page.locator("#turns")).to_contain_text("Sent to the team")

    page.reload()
    until(lambda: not list(app.system.settings.data_dir.glob("users/anonymous*/conversations/*.json")))
    app.button("Delete my data").click()
    app.button("Delete").click()
    expect(page.locator("#said")).to_contain_text("Nothing was deleted")
    expect(page.locator("#said")).to_contain_text("chats are deleted when their page closes")
    assert [(one.question, one.note) for one in app.system.inbox()[0].entries] == [(FRANCE, "Please call me")]


def test_the_owner_is_told_that_a_correction_will_be_published_and_can_erase_it(app):
    app.configure(chat_page=True)
    app.system.sharing.publish([app.system.teach(WARRANTY, "24 months").id])
    page = app.visit()
    app.ask(WARRANTY)
    app.ask(CORRECTION)
    expect(page.locator("#notice")).to_contain_text("is published in its place")
    assert texts(app.system.sharing.lessons()) == ["24 months"]  # a guess publishes nothing
    app.button("I meant that as a correction").click()
    until(lambda: texts(app.system.sharing.lessons()) == [CORRECTION])
    app.settle()

    app.tab("Lessons")
    app.from_menu(app.lesson("37 months"), "Erase for good…")
    app.button("Erase it for good").click()
    expect(page.locator(".selection")).to_contain_text("1 lesson erased")
    app.tab("Chat")
    expect(page.locator("#conversation")).to_contain_text("[erased]")
    expect(page.locator("#conversation")).not_to_contain_text("37 months")
