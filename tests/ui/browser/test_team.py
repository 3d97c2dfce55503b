"""A customer asks, a person corrects it once, and it holds everywhere."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts, until
from tests.fakes import FakeServer
from tests.ui.browser.conftest import PHONE

pytestmark = pytest.mark.browser
FRANCE, TIMES = "Do you ship to France?", "\N{MULTIPLICATION SIGN}"
TEAM = {"auth": "ann:pw,bo:pw,cy:pw", "owner": "ann", "editors": "bo"}


def test_the_inbox_works_by_keyboard_alone(app):
    app.configure(grounded=True)
    for question in (WARRANTY, REWORDED, FRANCE):
        app.system.ask(question)
    page = app.visit()
    app.tab("Inbox")
    rows, press = page.locator("#inbox .asked"), page.keyboard.press
    expect(rows).to_have_text([f"2{TIMES} {REWORDED}", f"1{TIMES} {FRANCE}"])
    press("j"), press("j"), press("d")
    expect(rows).to_have_count(1)
    expect(rows).to_be_focused()
    press("u")
    expect(rows).to_have_count(2)
    expect(rows.last).to_be_focused()
    press("k"), press("Enter")
    expect(page.get_by_label("The right answer")).to_be_focused()
    page.keyboard.type("Just under 37 months, or 3 kdays")
    press("Control+Enter")
    expect(page.locator("#inbox")).to_contain_text("It will be used for 2 of these 2 questions")
    expect(rows).to_have_text([f"1{TIMES} {FRANCE}"])
    expect(rows).to_be_focused()
    assert texts(app.system.lessons()) == ["Just under 37 months, or 3 kdays"]


def test_a_correction_is_offered_approved_by_an_editor_and_rolled_back(app):
    app.configure(**TEAM, review=True)
    cy = app.visit(login=("cy", "pw"))
    expect(cy.locator("#notice")).to_contain_text("The team may read")
    expect(cy.get_by_role("tab", name="Inbox")).to_have_count(0)
    app.ask(WARRANTY)
    app.correct(CORRECTION)
    expect(app.answer).to_contain_text("37 months")
    app.settle()
    app.button("Offer my correction").click()
    expect(cy.locator("form.open")).to_contain_text(f"Your correction {CORRECTION}")
    app.button("Send it").click()
    expect(cy.locator("#conversation")).to_contain_text("Sent to the team")
    cy.context.close()

    bo = app.visit(login=("bo", "pw"))
    app.tab("Inbox")
    bo.locator("#inbox .asked").click()
    bo.get_by_label("The question").fill(REWORDED)
    bo.get_by_label("The offered words").fill("37 months.")
    app.button("Approve").click()
    expect(bo.locator("#inbox")).to_contain_text("Taught and published")
    assert [(one.question, one.text) for one in app.system.sharing.lessons()] == [(REWORDED, "37 months.")]
    app.tab("Lessons")
    app.from_menu(app.lesson(), "See details")
    expect(bo.locator("#lessons")).to_contain_text("Taught by cy, and approved by bo")
    app.from_menu(app.lesson(), "Disable for everyone")
    expect(app.lesson()).to_have_count(0)
    assert app.system.sharing.lessons() == []


def test_an_editors_message_is_published_as_a_correction_only_on_their_click(app):
    app.configure(**TEAM)
    app.visit(login=("bo", "pw"))
    app.ask(WARRANTY)
    app.ask(CORRECTION)
    assert app.system.sharing.lessons() == []
    app.button("I meant that as a correction").click()
    until(lambda: texts(app.system.sharing.lessons()) == [CORRECTION])


def test_the_owner_publishes_all_at_once_and_makes_and_revokes_a_key(app, tmp_path):
    app.configure(**TEAM)
    (policy := tmp_path / "policy.md").write_text("We ship to France.")
    app.system.attach(policy)
    app.system.teach(WARRANTY, "37 months"), app.system.teach("When do we open?", "At nine")
    page = app.visit(login=("ann", "pw"))
    app.tab("Lessons")
    page.get_by_role("checkbox", name="Select all").click()
    app.button("Publish", ".selection").click()
    expect(page.locator(".selection")).to_contain_text("2 lessons published")
    app.button("Publish", "#sharing").click()
    expect(page.locator("#sharing")).to_contain_text("Published")

    app.tab("Settings")
    app.box("key-name").fill("till")
    app.button("Make a key").dblclick(delay=150)
    secret = app.box("secret")
    expect(secret).to_be_visible()
    app.button("Make a key").click()
    expect(page.get_by_text("name is empty").first).to_be_visible()
    assert app.system.keys.find(secret.input_value()).name == "till"
    page.get_by_role("radio", name="till").check()
    app.button("Revoke the selected key for good").click()
    expect(page.get_by_role("radio", name="till")).to_have_count(0)
    assert app.system.keys.all() == []


@pytest.fixture
def site():
    with FakeServer() as running:
        yield running
        running.shutdown()


def framed(app, site, host, **options):
    """The chat in another site's page."""
    app.visit(**options)
    page = app.context.new_page()
    page.on("pageerror", lambda error: app.errors.append(str(error)))
    page.goto(f"http://{host}:{site.server_port}/v1/models")
    page.set_content(f'<iframe src="{app.url}chat" style="width: 100%; height: 600px"></iframe>')
    return page.frames[1]


def test_a_customer_is_handed_over_in_a_frame_and_the_next_gets_the_answer(app, site):
    app.configure(embed_in=f"http://localhost:{site.server_port}", grounded=True, hand_over="Please ask Ana.")
    chat = framed(app, site, "localhost")
    chat.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('no storage') } }")
    question = chat.get_by_label("Your question")
    question.fill(WARRANTY), question.press("Enter")
    expect(chat.locator(".answer")).to_have_text("Please ask Ana.")
    chat.get_by_label("A note for the team").fill("<b>Call me</b>")
    chat.get_by_role("button", name="Send it").click()
    expect(chat.locator("#turns")).to_contain_text("Sent to the team")
    (item,) = app.system.inbox()
    assert item.entries[0].note == "<b>Call me</b>"

    app.system.triage.answer(item.id, "37 months")
    chat.get_by_role("button", name="New chat").click()
    question.fill(REWORDED), question.press("Enter")
    expect(chat.locator(".answer")).to_contain_text("37 months")
    chat.get_by_label("Thumbs up").click()
    expect(chat.get_by_label("Thumbs up")).to_have_attribute("aria-pressed", "true")
    assert [cookie for cookie in app.context.cookies() if "localhost" in cookie["domain"]] == []


def test_a_site_that_is_not_listed_cannot_frame_it(app, site):
    app.configure(embed_in="https://shop.example")
    assert framed(app, site, "localhost").url.startswith("chrome-error:")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_on_a_phone_it_has_no_serious_fault_outlasts_a_reload_and_forgets_on_request(app, model, theme):
    app.configure(chat_page=True, review=True)
    page = app.visit(viewport=PHONE, color_scheme=theme)
    page.goto(f"{app.url}chat")
    expect(page.locator("#review")).to_be_visible()
    model.answers("x" * 200)
    page.get_by_label("Your question").fill(f"<img src=x> {WARRANTY}")
    app.button("Send").click()
    page.get_by_label("Thumbs down").click()
    expect(page.locator(".answer")).to_contain_text("12 months")
    page.get_by_label("Your question").fill("Half a thought")
    page.reload()
    expect(page.locator(".question")).to_have_text(f"<img src=x> {WARRANTY}")
    expect(page.get_by_label("Your question")).to_have_value("Half a thought")
    faults = [one["id"] for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical")]
    assert (faults, page.evaluate("document.documentElement.scrollWidth > innerWidth")) == ([], False)

    assert len(app.system.inbox()) == 1
    app.button("Delete my data").click()
    app.button("Delete").click()
    expect(page.locator(".question")).to_have_count(0)
    expect(page.locator("#said")).to_have_text("Your data is deleted.")
    assert app.system.inbox() == []
