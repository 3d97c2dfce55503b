"""What needs a person, and what they do about it."""

import json

import pytest

from reflexion_ui import ReflexionSystem, cli
from reflexion_ui.server.sessions import visitor
from reflexion_ui.system import archive
from reflexion_ui.system.exports import export, item_json
from reflexion_ui.system.triage import Shown
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts
from tests.system.test_sharing import join

FRANCE = "Do you ship to France?"


@pytest.fixture
def desk(model):
    """It has no material, and so declines."""
    with ReflexionSystem(grounded=True) as system:
        yield system


def listed(system):
    return [(item.question, item.count) for item in system.inbox()]


def reviewed(person, question):
    return person.chats.ask(person.chats.new_turn(question).but(under_review=True), person.options, True).finish()


def test_it_lists_what_went_wrong_and_nothing_that_is_settled(system, model):
    system.ask(WARRANTY)
    system.feedback(system.ask("When do we open?").best.id, comment="No, at nine.")
    system.feedback(system.ask(FRANCE).best.id, rating="down")
    model.answers("Ruritania.")
    model.doubts("Ruritania.")
    doubted = system.ask("Where was Kafka born?", max_attempts=1)
    assert [(one.question, one.reason) for item in system.inbox() for one in item.entries] == [
        ("Where was Kafka born?", "low score"),
        (FRANCE, "voted down"),
    ]
    system.feedback(doubted.best.id, rating="up")
    assert listed(system) == [(FRANCE, 1)]


def test_like_questions_are_grouped_the_most_frequent_first_and_other_models_stay_apart(desk):
    for question in (
        WARRANTY,
        REWORDED,
        WARRANTY,
        FRANCE,
        "hi do u deliver to france",
        "What is the warranty on the X300?",
    ):
        desk.ask(question)
    assert listed(desk) == [(WARRANTY, 3), (FRANCE, 2), ("What is the warranty on the X300?", 1)]
    assert listed(ReflexionSystem()) == listed(desk)


def test_answering_a_group_teaches_one_lesson_and_can_be_undone(desk):
    desk.ask(WARRANTY), desk.ask(REWORDED)
    done = desk.triage.answer(desk.inbox()[0].id, "37 months")
    assert (dict(done.recalled), texts(desk.lessons()), desk.inbox()) == (
        {WARRANTY: True, REWORDED: True},
        ["37 months"],
        [],
    )
    assert not done.lesson.published
    assert {done.lesson.question, desk.curation.wordings()[done.lesson.id][0].question} == {WARRANTY, REWORDED}
    desk.triage.undo(done)
    assert (desk.lessons(), desk.curation.wordings(), desk.inbox()[0].count) == ([], {}, 2)


def test_a_question_that_came_after_the_group_was_read_stays_and_is_no_wording(desk):
    desk.ask(WARRANTY)
    seen = desk.inbox()[0]
    desk.ask(REWORDED)
    desk.triage.answer(seen.id, "37 months", WARRANTY, Shown(seen.latest))
    assert listed(desk) == [(REWORDED, 1)]
    assert REWORDED not in str(desk.curation.wordings())


def test_the_answer_to_a_visitors_question_reaches_every_visitor(desk):
    reviewed(join(desk, "cy"), WARRANTY)
    desk.triage.answer(desk.inbox()[0].id, "37 months")
    assert "37 months" in join(desk, "di").ask(REWORDED).answer


def test_a_dismissed_question_comes_back_only_when_it_is_asked_again(desk):
    desk.ask(FRANCE)
    seen = desk.inbox()[0]
    desk.ask(FRANCE)
    desk.triage.dismiss(seen.id, Shown(seen.latest))
    assert listed(ReflexionSystem()) == [(FRANCE, 1)]


def test_a_visitors_question_comes_only_if_sent_in_or_under_review_and_goes_with_their_data(desk):
    cy = join(desk, "cy")
    private = cy.ask(FRANCE)
    assert listed(desk) == []
    cy.outbox.send(private.id, "Call me")
    assert desk.inbox()[0].entries[0].note == "Call me"
    cy.outbox.take_back(private.id)
    assert listed(desk) == []

    first, _ = reviewed(cy, WARRANTY), reviewed(cy, FRANCE)
    assert len(listed(desk)) == 2
    cy.chats.delete(first.conversation_id)
    assert listed(desk) == [(FRANCE, 1)]
    cy.store.erase()
    assert listed(desk) == []
    assert [
        path for path in desk.settings.data_dir.rglob("*") if path.is_file() and b"France" in path.read_bytes()
    ] == []


def test_review_does_not_show_a_correction_that_was_not_offered(system):
    cy = join(system, "cy")
    cy.feedback(reviewed(cy, WARRANTY).best.id, comment=CORRECTION)
    ((entry,),) = (item.entries for item in system.inbox())
    assert (entry.reason, "37" in entry.answer + entry.proposal) == ("voted down", False)


def test_an_editor_sees_nothing_that_is_private_to_the_owner(desk):
    desk.ask("What is my own salary?")
    reviewed(join(desk, "cy"), FRANCE)
    assert listed(join(desk, "bo", "editor")) == [(FRANCE, 1)]


def test_another_users_visitors_stay_out(desk):
    with ReflexionSystem(user="other", grounded=True) as other:
        reviewed(visitor(other, "cy").system, FRANCE)
        assert (listed(other), listed(desk)) == ([(FRANCE, 1)], [])


@pytest.mark.parametrize("keeps_both", [True, False])
def test_a_possible_conflict_is_settled_from_the_inbox(system, keeps_both):
    old, new = system.teach("Who owns locker 1?", "Ana"), system.teach("When do we open?", "At nine")
    with system.memory.editing() as editor:
        editor.change(old.id, conflicts=(new.id,)), editor.change(new.id, conflicts=(old.id,))
    (item,) = system.inbox()
    assert (item.kind, texts(item.lessons)) == ("conflict", ["At nine", "Ana"])
    system.triage.dismiss(item.id) if keeps_both else system.triage.keep_only(item.id, old.id)
    assert (system.inbox(), texts(system.lessons())) == ([], ["Ana", "At nine"] if keeps_both else ["Ana"])


def test_the_command_gives_the_same_and_answers(desk, capsys):
    desk.ask(WARRANTY), desk.ask(REWORDED), desk.ask(FRANCE)
    assert cli.main(["inbox", "--json"]) == 0
    items = json.loads(capsys.readouterr().out)
    assert items == list(map(item_json, desk.inbox()))
    assert cli.main(["inbox", "--answer", items[0]["id"], "37 months"]) == 0
    assert capsys.readouterr().out.count("recalls it") == 2
    assert cli.main(["inbox", "--dismiss", items[1]["id"]]) == 0
    assert desk.inbox() == []
    assert cli.main(["inbox", "--dismiss", "nothing"]) == 1


def test_an_archive_brings_the_inbox_along(desk, tmp_path):
    desk.ask(WARRANTY), desk.ask(FRANCE)
    desk.triage.dismiss(desk.inbox()[0].id)
    (file := tmp_path / "all.json").write_text(export(desk, "archive"), encoding="utf-8")
    with ReflexionSystem(user="moved") as moved:
        archive.unpack(moved, archive.read(file))
        assert listed(moved) == [(WARRANTY, 1)]
