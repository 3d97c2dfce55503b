"""Erase for good."""

import zipfile

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem, cli
from reflexion_ui.core.turns import Exchange
from reflexion_ui.store.backup import Backup
from reflexion_ui.system import archive
from reflexion_ui.system.exports import FORMATS, export
from tests.conftest import REWORDED, WARRANTY, correct, texts
from tests.system.test_sharing import join

FIGURE = "73541x"  # no id or time has it
SECRET = f"No, it's 73541 months, code {FIGURE}."


def holders(system, text=FIGURE):
    files = [path for path in system.settings.data_dir.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def told(system, model):
    """Its answers put the lesson in their own words."""

    def ask(who, question=REWORDED, **more):
        model.answers(f"Going by code **{FIGURE}**, you have 73541 months.")
        return who.ask(question, max_attempts=1, **more)

    return ask


@pytest.mark.parametrize("before", ["nothing", "deleted", "withdrawn", "edited", "corrected"])
def test_no_file_or_export_keeps_a_word_of_it_and_it_does_not_come_back(system, model, told, before):
    other = system.teach("When do we open?", "At nine")
    model.replies["reflector"].append(f"I should have said {FIGURE}.")
    attempt = correct(system, WARRANTY, SECRET)
    lesson, recalled = system.lessons()[-1], told(system)
    told(system, "Say that again, please.", conversation_id=recalled.conversation_id)
    system.feedback(told(system).best.id, "up")
    history = (Exchange(question=REWORDED, answer=recalled.answer),)
    system.chats.ask(system.chats.new_turn("Who wrote Emma?").but(history=history), system.options, True).finish()
    match before:
        case "deleted":
            system.forget(lesson.id)
        case "withdrawn":
            system.withdraw(attempt)
        case "edited":
            system.curation.rewrite(lesson.id, WARRANTY, "Ask Ana", "question")
        case "corrected":
            system.feedback(recalled.best.id, better_answer="Ask Ana")
    assert {"lessons.json", "lessons.spare"} < set(holders(system))

    system.erase(lesson.id)
    opened = ReflexionSystem()
    assert holders(system) + holders(system, "73541 ") == []
    assert [name for name in FORMATS if FIGURE in export(opened, name)] == []
    assert texts(opened.lessons()) == [other.text, *["Ask Ana"] * (before == "corrected")]
    assert opened.turn(recalled.id).attempts[0].text == "Going by [erased] **[erased]**, you have [erased] [erased]."
    assert (len(opened.chats.all()), lesson.id in opened.curation.wordings()) == (4, False)


def test_it_leaves_other_peoples_chats_the_inbox_and_the_bucket(system, told, tmp_path):
    system.sharing.publish([(lesson := system.teach(WARRANTY, SECRET)).id])
    cy = join(system, "cy")
    cy.outbox.send((turn := told(cy)).id, "Call me")
    with Backup(system.settings.data_dir, tmp_path / "bucket") as backup:
        backup.copy()
        system.sharing.publish([lesson.id], published=False)
        system.erase(lesson.id)
    assert (holders(system), cy.turn(turn.id).lessons) == ([], ())
    assert system.inbox()[0].entries[0].note == "Call me"
    snapshots = [zipfile.ZipFile(path) for path in (tmp_path / "bucket").rglob("*.zip")]
    assert [FIGURE.encode() in one.read(name) for one in snapshots for name in one.namelist()].count(True) == 0
    assert len(snapshots) == 2


def test_an_answer_that_is_under_way_loses_it_too(system, model):
    system.sharing.publish([(lesson := system.teach(WARRANTY, SECRET)).id])
    model.answers(f"Code {FIGURE}.")
    run = join(system, "cy").ask_stream(WARRANTY, max_attempts=1)
    while not run.turn.lessons:
        next(run)
    system.erase(lesson.id)
    run.finish()
    assert holders(system) == []


def test_it_leaves_the_material_of_grounded_answers_that_did_not_recall_it(system, model):
    system.preferences.change(grounded=True)
    system.teach("When do we open?", "At nine")
    lesson = system.teach("What is the safe's code?", f"{FIGURE}, and it costs £73541.")
    model.answers("We open at nine, and it costs nothing.", "Well, that would be £73541 in the end.")
    apart, drawing = system.ask("When do we open?", max_attempts=1), system.ask("Who wrote Emma?", max_attempts=1)
    assert (drawing.lessons, len(apart.attempts[0].passages)) == ((), 2)
    system.erase(lesson.id)
    assert holders(system) + holders(system, "£73541") == []
    assert [note.text for note in system.turn(apart.id).attempts[0].passages] == ["At nine"]
    assert system.turn(apart.id).attempts[0].text == "We open at nine, and it costs nothing."


def test_erasing_a_rule_leaves_the_answers_that_kept_it(system, model):
    rule = system.teach("", "Always mention the months.", reach="always")
    turn = system.ask(WARRANTY)
    system.erase(rule.id)
    assert (turn.lessons[0].id, system.turn(turn.id).answer, holders(system, "mention")) == (rule.id, turn.answer, [])


def test_the_other_lesson_of_a_turn_stays_with_its_pin(system):
    first = correct(system, WARRANTY, "No, it's 73541 months.")
    system.feedback(system.chats.attempt(first)[0].best.id, comment="Add that months count from delivery.")
    secret, other = system.lessons()
    system.curation.mark(other.id, pinned=True)
    system.erase(secret.id)
    assert [(one.id, one.text) for one in ReflexionSystem().lessons() if one.pinned] == [(other.id, other.text)]
    assert holders(system, "73541 ") == []


def test_a_lesson_that_was_taught_on_its_answer_no_longer_quotes_it(system, told):
    lesson = system.teach(WARRANTY, SECRET)
    recalling = system.ask("What is the warranty on the X300?", max_attempts=1)
    system.feedback(told(system).best.id, comment="Add that months count from delivery.")
    advice = system.lessons()[-1]
    assert FIGURE in advice.wrong_answer
    chat = system.store.conversation(recalling.conversation_id)
    system.store.save_conversation(chat.but(turns=(recalling.but(lessons=(advice,)),)))
    system.erase(lesson.id)
    assert (holders(system), texts(ReflexionSystem().lessons())) == ([], [advice.text])


@pytest.mark.parametrize("by", ["owner", "editor"])
def test_an_editors_lesson_leaves_the_shared_memory_for_good(system, told, by):
    bo, cy = join(system, "bo", "editor"), join(system, "cy")
    own = bo.teach(WARRANTY, SECRET)
    told(cy), told(bo)
    system.erase(system.lessons()[0].id) if by == "owner" else bo.erase(own.id)
    bo.teach("When do we open?", "At nine")
    assert texts(system.curation.all().values()) == ["At nine"]
    assert sorted(holders(system)) == (["lessons.json", "lessons.spare"] if by == "owner" else [])  # the editor's own


def test_a_visitor_erases_only_their_own_and_a_wrong_id_erases_nothing(system, capsys):
    system.sharing.publish([(lesson := system.teach(WARRANTY, SECRET)).id])
    with pytest.raises(ReflexionError, match="no lesson"):
        join(system, "cy").erase(lesson.id)
    assert (cli.main(["lessons", "--erase", lesson.id, "typo"]), texts(system.lessons())) == (1, [SECRET])
    (system.store.folder / "lessons.json").write_text((system.store.folder / "lessons.json").read_text()[:-2])
    assert (cli.main(["lessons", "--erase", lesson.id]), holders(system)) == (0, [])


@pytest.mark.parametrize("chats_are_deleted", [False, True])
def test_an_earlier_archive_does_not_bring_it_back(system, told, chats_are_deleted):
    other = system.teach("When do we open?", "At nine")
    correct(system, WARRANTY, SECRET)
    system.feedback(told(system).best.id, "up")
    earlier = archive.pack(system)
    system.erase(system.lessons()[-1].id)
    if chats_are_deleted:
        for chat in system.chats.all():
            system.chats.delete(chat.id)

    archive.unpack(system, earlier)
    assert len(system.chats.all()) == 2
    assert texts(ReflexionSystem().lessons()) == [other.text]
    assert holders(system) == []
