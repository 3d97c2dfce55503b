from reflexion_ui.files.tables import Row
from reflexion_ui.system import importing
from tests.conftest import WARRANTY, texts

ROWS = [Row("row 2", WARRANTY, "24 months."), Row("row 3", "Who is the manager?", "Ana")]


def test_an_import_tells_its_progress_and_a_stopped_one_changes_nothing(system):
    steps = importing.teaching(system, ROWS)
    assert [next(steps), next(steps)] == [0.5, 1]
    steps.close()
    assert system.curation.all() == {}


def test_undoing_an_import_revives_what_it_superseded(system):
    before = [system.teach(WARRANTY, "37 months.")]
    *_, report = importing.teaching(system, ROWS)
    assert texts(system.lessons()) == ["24 months.", "Ana"]
    system.curation.take_back(report.sources)
    assert list(system.curation.all().values()) == before


def test_what_is_taught_during_an_import_is_compared_with_its_rows(system):
    steps = importing.teaching(system, ROWS)
    next(steps)
    system.teach(WARRANTY, "37 months.")
    list(steps)
    assert texts(system.recall(WARRANTY)) == ["37 months."]
