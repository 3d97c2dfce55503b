import json

import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION, REWORDED, WARRANTY

pytestmark = pytest.mark.browser


def downloaded(app, button):
    with app.page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8")


def take_the_tour(app):
    for step in ("See it in three clicks", CORRECTION, REWORDED):
        app.button(step).click()
    expect(app.page.locator(".tour")).to_contain_text("came back as the lesson")
    app.page.reload()
    expect(app.answer).to_have_text("It is covered for 37 months.")
    app.button("Start my own chat").click()
    expect(app.page.locator(".welcome")).to_be_visible()


@pytest.mark.parametrize("login", ["ann", "bo"], ids=["owner", "editor"])
def test_the_tour_leaves_nothing_behind(app, login):
    app.configure(auth="ann:pw,bo:pw", owner="ann", editors="bo", grounded=True)
    app.visit(login=(login, "pw"))
    take_the_tour(app)
    assert [path for path in app.system.settings.data_dir.rglob("*.json") if "X200" in path.read_text()] == []


def test_a_visitor_takes_the_tour_and_their_data_is_theirs(app, model):
    app.configure(parallel=1, public=True)
    page = app.visit()
    take_the_tour(app)
    app.ask(WARRANTY)
    app.correct(CORRECTION)
    expect(app.answer).to_contain_text("37 months")
    app.button("Details").last.click()
    expect(page.locator(".details")).not_to_contain_text("prompt")
    page.get_by_label("Rename, download or delete").click()
    assert "37 months" in downloaded(app, app.button("Download as Markdown"))

    model.answers("Hold [wait] on")
    app.type("question", "Slowly, please")
    expect(app.answer).to_have_text("Hold")
    other = app.visit()
    expect(other.locator("#conversations li")).to_have_count(0)
    app.type("question", "Me too")
    expect(other.locator(".waiting")).to_have_text("Number 1 in line")
    model.released.set()
    expect(app.answer).to_have_text("It is covered for 12 months.")

    app.page = page
    app.tab("Settings")
    everything = json.loads(downloaded(app, app.button("Download", "#data")))
    assert [lesson["comment"] for lesson in everything["lessons"]] == [CORRECTION]
    page.get_by_role("button", name="Delete all my data").click()
    page.get_by_role("button", name="for good").click()
    expect(page.get_by_text("Your data is deleted")).to_be_visible()
    expect(page.locator("#conversations li")).to_have_count(0)
    stored = [path.read_text() for path in app.system.settings.data_dir.rglob("*.json")]
    assert (any("Me too" in text for text in stored), any("37 months" in text for text in stored)) == (True, False)
    page.context.close()


def test_the_owner_logs_in_publishes_a_lesson_and_hears_of_a_damaged_file(app):
    app.configure(auth="ann:pw", owner="ann")
    app.system.teach("When do we open?", "At nine.")
    (app.system.store.folder / "evidence.json").write_text("{")
    app.system.store.values("evidence")
    page = app.visit(login=("ann", "pw"))
    expect(page.locator("#notice")).to_contain_text("was damaged")
    app.tab("Lessons")
    app.from_menu(app.lesson(), "Publish")
    expect(page.locator("article.lesson")).to_contain_text("Published")
    assert len(app.system.memory.published()) == 1
