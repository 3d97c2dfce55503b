import json

import pytest
from playwright.sync_api import expect

from tests.conftest import CORRECTION

pytestmark = pytest.mark.browser


def downloaded(app, button):
    with app.page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8")


def test_a_visitor_sees_the_point_in_three_clicks_and_their_data_is_theirs(app, model):
    app.configure(parallel=1, public=True)
    page = app.visit()
    for step in ("See it in three clicks", "2 of 3", "3 of 3"):
        page.locator("button.tour", has_text=step).click()
    expect(page.locator("#transcript")).to_contain_text("recalled as a lesson")
    expect(app.answer).to_have_text("It is covered for 37 months.")
    page.reload()
    expect(page.locator("#conversations li")).to_have_count(2)
    assert "37 months" in downloaded(app, page.locator("#conversations .open").get_by_label("Download"))

    model.answers("Hold [wait] on")
    app.type("question", "Slowly, please")
    expect(app.answer).to_have_text("Hold")
    other = app.visit()
    expect(other.locator("#conversations li")).to_have_count(0)
    app.type("question", "Me too")
    expect(app.answer).to_have_text("Number 1 in line")
    model.released.set()
    expect(app.answer).to_have_text("It is covered for 12 months.")

    app.page = page
    app.tab("Settings")
    everything = json.loads(downloaded(app, app.button("Everything")))
    assert [lesson["comment"] for lesson in everything["lessons"]] == [CORRECTION]
    app.button("Delete all my data").click()
    app.button("Delete", "#data").click()
    expect(page.locator("#data")).to_contain_text("Your data is deleted")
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
    app.button("Publish").click()
    expect(page.locator("article.lesson")).to_contain_text("Published")
    assert len(app.system.memory.published()) == 1
