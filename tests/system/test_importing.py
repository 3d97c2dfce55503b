from reflexion_ui import ReflexionSystem
from reflexion_ui.core.inbox import Entry
from reflexion_ui.files.tables import Row
from reflexion_ui.system import archive, importing
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts

ROWS = [Row("row 2", WARRANTY, "24 months."), Row("row 3", "Who is the manager?", "Ana")]


def test_an_import_tells_its_progress_and_a_stopped_one_changes_nothing(system):
    steps = importing.teaching(system, ROWS, "faq.csv")
    assert [next(steps), next(steps)] == [0.5, 1]
    steps.close()
    assert system.curation.all() == {}


def test_undoing_an_import_revives_what_it_superseded(system):
    before = [system.teach(WARRANTY, "37 months.")]
    *_, report = importing.teaching(system, ROWS, "faq.csv")
    assert texts(system.lessons()) == ["24 months.", "Ana"]
    system.imports.undo(report.noted.id)
    assert list(system.curation.all().values()) == before


def test_what_is_taught_during_an_import_is_compared_with_its_rows(system):
    steps = importing.teaching(system, ROWS, "faq.csv")
    next(steps)
    system.teach(WARRANTY, "37 months.")
    list(steps)
    assert texts(system.recall(WARRANTY)) == ["37 months."]


def test_an_earlier_import_is_undone_after_a_restart_and_an_edited_row_stays(system):
    importing.teach_rows(system, ROWS, "first.csv")
    importing.teach_rows(system, [Row("row 2", "When do we open?", "At nine.")], "second.csv")
    importing.teach_rows(system, ROWS, "nothing new.csv")
    system.curation.rewrite(system.lessons()[1].id, "Who is the manager?", "Ana Sousa", "question")
    again = ReflexionSystem()
    second, first = again.imports.all()
    again.imports.undo(first.id)
    assert (texts(again.lessons()), again.imports.all()) == (["Ana Sousa", "At nine."], [second])


def test_undoing_an_archive_leaves_what_was_here_and_what_was_rated_since(system, tmp_path):
    (manual := tmp_path / "manual.md").write_text("We ship to France.")
    old = ReflexionSystem(user="old")
    old.feedback(old.ask(WARRANTY).best.id, comment=CORRECTION)
    old.feedback(old.ask(REWORDED).best.id, rating="up")
    rated_later = old.ask("Name a colour.")
    old.attach(manual)
    own = system.teach("When do we open?", "At nine.")
    archive.unpack(system, archive.pack(old), "all.json")
    system.feedback(rated_later.best.id, better_answer="Teal.")

    system.imports.undo(system.imports.all()[0].id)
    for opened in (system, ReflexionSystem()):
        assert texts(opened.curation.all().values()) == [own.text, "Teal."]
        assert [turn.id for turn in opened.store.turns()] == [rated_later.id]
        assert (opened.documents(), opened.curation.wordings()) == ([], {})


def test_imported_feedback_leaves_the_inbox_again(system):
    importing.add_feedback(system, [Entry(reason="voted down", question="Open on Sunday?", imported=True)], "owui.json")
    assert not system.triage.is_empty()
    system.imports.undo(system.imports.all()[0].id)
    assert system.triage.is_empty()
