"""Others see exactly what was approved, and a customer who waits is never dropped."""

import contextlib

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem, cli
from reflexion_ui.errors import ModelError
from reflexion_ui.server import identity, quotas, sessions
from reflexion_ui.system.exports import export
from reflexion_ui.system.triage import Shown
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts
from tests.system.test_inbox import FRANCE, listed, reviewed
from tests.system.test_sharing import join

PERSONAL = "I am Jolanta Quill of Elm Street. What is the warranty on the X200?"


def all_that_reaches(person, model, question=WARRANTY):
    model.prompts.clear()
    turn = person.ask(question)
    assert "37" in turn.answer
    seen = [export(person, "archive"), model.last("actor"), turn.sources(turn.best), person.recall(question)]
    return str([*seen, person.sharing.lessons(), person.curation.explain_recall(question).recalled])


def offer(system, question=PERSONAL):
    cy = join(system, "cy")
    cy.outbox.send(cy.chats.attempt(correct(cy, question, CORRECTION))[0].id)
    return system.inbox()[0]


def shown(item):
    return Shown(item.latest, item.question, publishes=True)


def test_approving_publishes_the_question_and_the_words_as_they_stand_on_screen(system, model):
    item = offer(system)
    system.triage.approve(item.entries[0].key, "37 months.", WARRANTY, shown(item))
    assert [(one.question, one.text) for one in system.sharing.lessons()] == [(WARRANTY, "37 months.")]
    assert "Jolanta" not in all_that_reaches(join(system, "di"), model) + export(system, "archive")


@pytest.mark.parametrize("how", ["approve", "answer", "after it was taken back"])
def test_a_customers_own_wording_finds_the_lesson_and_is_shown_to_nobody(system, model, how):
    item = offer(system)
    if how == "after it was taken back":
        join(system, "cy").outbox.take_back(item.id)
        system.triage.answer(item.id, "37 months", item.question, shown(item))
    else:
        system.triage.approve(item.entries[0].key) if how == "approve" else system.triage.answer(item.id, "37 months")
    assert "Jolanta" not in all_that_reaches(di := join(system, "di"), model)
    assert di.recall("What is the warranty on the X300?") == []
    system.curation.rewrite(system.lessons()[0].id, WARRANTY, "37 months", "question")
    assert di.sharing.lessons()[0].question == WARRANTY


def test_a_hidden_questions_answer_is_material_only_where_it_is_recalled(system, model):
    system.triage.answer(offer(system).id, "37 months")
    system.preferences.change(grounded=True)
    di = join(system, "di")
    assert [[one.text for one in di.ask(asked).attempts[0].passages] for asked in (WARRANTY, FRANCE)] == [
        ["37 months"],
        [],
    ]
    assert "Jolanta" not in all_that_reaches(di, model)


def follow_up(person, model, under_review=False):
    first = person.ask("I am Jolanta Quill. Do you sell the X200?")
    turn = person.chats.new_turn("How much is it?", first.conversation_id).but(under_review=under_review)
    turn = person.chats.ask(turn, person.options, opens_chat=False).finish()
    assert "Jolanta" in turn.standalone
    return turn


@pytest.mark.parametrize("under_review", [False, True])
def test_a_follow_up_goes_as_it_was_typed_and_must_be_reworded_to_be_taught(model, under_review):
    model.replies["follow_up"].append("")
    desk = ReflexionSystem(grounded=True)
    turn = follow_up(cy := join(desk, "cy"), model, under_review)
    if not under_review:
        cy.outbox.send(turn.id)
    (item,) = desk.inbox()
    assert (item.question, "Jolanta" in item.model_dump_json()) == ("How much is it?", False)
    with pytest.raises(ReflexionError, match="Reword it"):
        desk.triage.answer(item.id, "£45")
    assert cli.main(["inbox", "--answer", item.id, "£45", "--question", "How much is the X200?"]) == 0
    assert (desk.inbox(), desk.curation.wordings()) == ([], {})


def test_an_editors_correction_of_a_follow_up_publishes_no_earlier_message(system, model):
    model.replies["follow_up"].append("")
    turn = follow_up(bo := join(system, "bo", "editor"), model)
    bo.feedback(turn.best.id, comment="No, it's £45.")
    assert [(one.question, one.text) for one in join(system, "cy").sharing.lessons()] == [("", "No, it's £45.")]


def test_only_what_was_shown_is_sent_and_it_stays_as_it_was_sent(system):
    cy = join(system, "cy")
    turn = cy.ask(PERSONAL)
    previewed = cy.outbox.preview(turn).key
    cy.outbox.send(turn.id, "Call me", WARRANTY, previewed)
    cy.feedback(turn.best.id, comment="No, Jolanta has 37 months.")
    with pytest.raises(ReflexionError, match="changed since it was shown"):
        cy.outbox.send(turn.id, previewed=previewed)
    ((entry,),) = (item.entries for item in system.inbox())
    assert (entry.question, entry.answer, entry.note, entry.comment) == (WARRANTY, turn.answer, "Call me", "")


@pytest.fixture
def desk(model):
    with ReflexionSystem(grounded=True) as system:
        yield system


@pytest.mark.parametrize("teaches", [True, False])
def test_a_note_that_arrives_while_the_group_is_open_stays_and_the_typed_answer_is_taught(desk, teaches):
    turn = reviewed(cy := join(desk, "cy"), FRANCE)
    (item,) = desk.inbox()
    cy.outbox.send(turn.id, "Please call me")
    desk.triage.answer(item.id, "Yes.", FRANCE, shown(item)) if teaches else desk.triage.dismiss(item.id, shown(item))
    assert [one.note for item in desk.inbox() for one in item.entries] == ["Please call me"]
    assert texts(desk.sharing.lessons()) == ["Yes."] * teaches


def test_what_was_handled_is_listed_and_a_note_waits_until_it_has_its_reply(desk, capsys):
    cy = join(desk, "cy")
    cy.outbox.send(cy.ask(FRANCE).id, "Please call me")
    desk.ask("What is my own salary?")
    desk.triage.dismiss(desk.inbox()[0].id)
    desk.triage.answer(desk.inbox()[0].id, "Yes.")
    (entry, handled), (own, _) = desk.triage.handled()
    assert (entry.note, entry.waits(handled), desk.triage.is_empty()) == ("Please call me", True, False)
    assert join(desk, "bo", "editor").triage.handled() == [(entry, handled)]
    assert (cli.main(["inbox"]), "waiting for a reply: 1" in capsys.readouterr().err) == (0, True)
    assert (cli.main(["inbox", "--replied", entry.key]), "Please call me" in capsys.readouterr().out) == (0, True)
    assert desk.triage.is_empty()
    desk.triage.reopen(own.key)
    assert listed(desk) == [(own.question, 1)]


def test_a_dismissed_question_that_is_sent_again_arrives(desk):
    turn = reviewed(cy := join(desk, "cy"), FRANCE)
    for _ in range(2):
        desk.triage.dismiss(desk.inbox()[0].id)
        cy.outbox.send(turn.id)
        assert listed(desk) == [(FRANCE, 1)]


def test_what_was_sent_in_outlasts_its_visitors_data_until_it_is_dealt_with(desk, monkeypatch):
    monkeypatch.setattr(sessions, "IDLE_SECONDS", 0)
    monkeypatch.setattr(sessions, "EXPIRY_DAYS", 0)
    with contextlib.closing(sessions.Sessions(desk)) as server:
        person = server.of(identity.anonymous("t" * 32)).system
        person.ask("A private question")
        person.outbox.send(person.ask(FRANCE).id, "Please call me")
        server.sweep()
        assert {path.name for path in person.store.folder.rglob("*.json")} == {"outbox.json", "visit.json"}
        (entry,) = desk.triage.dismiss(desk.inbox()[0].id).closed
        server.sweep()
        desk.triage.mark_replied(entry.key)
        server.sweep()
        assert not person.store.folder.exists()


def test_a_full_key_loses_nothing_that_the_team_has_yet_to_see(desk, monkeypatch):
    monkeypatch.setattr(quotas, "STORAGE", 20_000)
    with contextlib.closing(sessions.Sessions(desk)) as server:
        key = server.of("key:shop")
        for number in range(20):
            server.make_room(key)
            reviewed(key.system, f"Question {number}")
        assert (len(key.system.chats.all()) < 20, sum(item.count for item in desk.inbox())) == (True, 20)


def test_with_the_model_down_a_question_can_still_be_sent_in(system, model):
    model.answers(ModelError("It is down."))
    cy = join(system, "cy")
    run = cy.chats.ask(cy.chats.new_turn(FRANCE), cy.options, opens_chat=True, stays=True)
    with pytest.raises(ModelError):
        run.finish()
    cy.outbox.send(run.turn.id, "Please call me")
    assert [(one.question, one.note) for one in system.inbox()[0].entries] == [(FRANCE, "Please call me")]


@pytest.mark.parametrize("how", ["teach", "comment", "better_answer", "restore"])
def test_the_owners_correction_of_a_published_lesson_takes_its_place(system, model, how):
    private = system.teach(WARRANTY, "37 months") if how == "restore" else None
    system.sharing.publish([system.teach(WARRANTY, "24 months").id])
    if private:
        system.curation.restore([private.id])
    elif how == "teach":
        system.teach(WARRANTY, "37 months")
    else:
        system.feedback(system.ask(PERSONAL).best.id, **{how: CORRECTION})
    assert "Jolanta" not in all_that_reaches(join(system, "cy"), model, REWORDED)


def test_taking_that_correction_back_brings_the_published_lesson_back(system):
    system.sharing.publish([system.teach(WARRANTY, "24 months").id])
    system.withdraw(correct(system, WARRANTY, CORRECTION))
    assert texts(join(system, "cy").recall(WARRANTY)) == ["24 months"]


def test_nothing_else_of_the_owners_is_published_by_itself(system):
    system.sharing.publish([(old := system.teach(WARRANTY, "24 months")).id])
    correct(system, "When do we open?", "No, at nine.")
    system.sharing.roll_back(old.id)
    system.teach(WARRANTY, "37 months")
    assert system.sharing.lessons() == []
