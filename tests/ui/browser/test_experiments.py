import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_an_uploaded_set_is_run_stopped_resumed_and_opened_on_the_board(app, model, tmp_path):
    (tmp_path / "mine.csv").write_text("Q;A\n<b>Two</b> and two?;4\n")
    model.answers("5", "[wait]", "4", "6", "7")
    page = app.visit()
    app.tab("Experiments")
    with page.expect_file_chooser() as chooser:
        app.button("Use a file of your own").click()
    chooser.value.set_files(tmp_path / "mine.csv")
    expect(page.get_by_label("Tasks to try")).to_have_value("mine.csv")
    app.button("Run, or go on").click()
    expect(page.locator("#experiment")).to_contain_text("0 of 2 runs")
    app.button("Stop", "#experiment").click()
    expect(page.locator("#experiment")).to_contain_text("0 of 2 runs done")

    model.replies["actor"][:] = ["5", "4", "6", "7"]
    app.system.preferences.change(temperature=1)
    page.reload()  # which forgets the upload
    app.tab("Experiments")
    app.button("Go on").click()
    expect(page.locator("#experiment tbody tr").first).to_contain_text("+100")
    expect(page.locator("#solved .scatterlayer .trace")).to_have_count(2)
    expect(page.locator("#experiment-tasks")).to_contain_text("<b>Two</b>")
    app.button("✗✓").click()
    expect(page.locator("#experiment-tasks .reflection-cell").first).to_contain_text("I guessed")
    expect(page.locator("#experiment-tasks .vote")).to_have_count(0)
    with page.expect_download() as download:
        app.button("Download", "#experiment").click()
    assert json.loads(download.value.path().read_text().splitlines()[0])["name"] == "mine.csv"
