"""One memory for a team."""

import pytest

from reflexion_ui import cli
from reflexion_ui.core.team import Member
from reflexion_ui.errors import InputError
from reflexion_ui.server.sessions import visitor
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts


def join(system, name, role="visitor"):
    return visitor(system, name, Member(name=name, role=role)).system


def test_documents_and_lessons_are_published_many_at_once(system, model, tmp_path):
    (policy := tmp_path / "policy.md").write_text("The warranty on the X200 lasts 37 months.")
    (secret := tmp_path / "margins.md").write_text("The warranty on the X200 costs us 9 quokkas.")
    system.attach(policy, secret)
    lessons, cy = (
        [system.teach(f"Who owns locker {n}?", name) for n, name in enumerate(["Ana", "Bo"])],
        join(system, "cy"),
    )
    assert cy.ask(WARRANTY).best.passages == ()

    system.sharing.publish(["policy.md", *(one.id for one in lessons)])
    assert (cy.ask(WARRANTY).best.citations, texts(cy.recall("Who owns locker 1?"))) == (["policy.md"], ["Bo"])
    assert "quokka" not in model.everything()
    assert cy.documents() == []

    policy.write_text("The warranty on the X200 lasts 48 months.")
    system.attach(policy)
    assert "48" in cy.ask(WARRANTY).answer
    system.sharing.publish(["policy.md"], False)
    assert cy.ask(WARRANTY).best.passages == ()


def test_the_command_publishes_all_or_some_and_takes_it_back(system, capsys):
    first, _ = system.teach(WARRANTY, "37 months"), system.teach("When do we open?", "At nine")
    assert [cli.main(["publish", *names]) for names in ([], ["--all"], [first.id, "--undo"])] == [1, 0, 0]
    assert (texts(system.sharing.lessons()), "lessons: 2" in capsys.readouterr().out) == (["At nine"], True)


def test_one_unknown_name_publishes_nothing(system):
    with pytest.raises(InputError, match="no lesson or document 'typo'"):
        system.sharing.publish([system.teach(WARRANTY, "37 months").id, "typo"])
    assert system.sharing.lessons() == []


def test_an_editors_correction_reaches_everyone_with_its_credit_until_it_is_withdrawn(system):
    bo, cy = join(system, "bo", "editor"), join(system, "cy")
    attempt = correct(bo, WARRANTY, CORRECTION)
    assert [texts(who.recall(REWORDED)) for who in (system, bo, cy)] == [[CORRECTION]] * 3
    (shared,) = cy.sharing.lessons()
    assert (shared.credit.taught_by, shared.credit.approved_by) == ("bo", "bo")
    assert attempt not in cy.ask(REWORDED).model_dump_json()
    bo.withdraw(attempt)
    assert [who.recall(REWORDED) for who in (system, bo, cy)] == [[]] * 3


def test_what_was_taught_before_becoming_an_editor_stays_private(system):
    join(system, "bo").teach("What is my locker's code?", "4711")
    join(system, "bo", "editor").teach(WARRANTY, "37 months")
    assert texts(system.sharing.lessons()) == ["37 months"]
    join(system, "bo").teach("When do I leave?", "At five")
    assert texts(system.sharing.lessons()) == ["37 months"]


@pytest.mark.parametrize("by", ["owner", "editor"])
def test_rolling_back_brings_back_what_a_lesson_replaced_and_lasts(system, by):
    system.sharing.publish([system.teach(WARRANTY, "24 months").id])
    bo, cy = join(system, "bo", "editor"), join(system, "cy")
    bo.teach(WARRANTY, "99 months")
    assert texts(cy.recall(WARRANTY)) == ["99 months"]
    (system if by == "owner" else join(system, "di", "editor")).sharing.roll_back(cy.sharing.lessons()[0].id)
    bo.teach("When do we open?", "At nine")
    assert [texts(who.recall(WARRANTY)) for who in (system, bo, cy)] == [["24 months"]] * 3


def test_a_correction_of_a_published_lesson_that_the_owner_unpublishes_is_pointed_out_and_stays_private(system):
    system.sharing.publish([system.teach(WARRANTY, "24 months").id])
    system.sharing.publish([(newer := system.teach(WARRANTY, "37 months")).id], published=False)
    system.teach("When do we open?", "At nine")
    assert (system.sharing.displaces(system.curation.lesson(newer.id)), join(system, "cy").recall(WARRANTY)) == (
        True,
        [],
    )


def test_a_visitors_words_reach_nobody_until_they_are_approved(system, model):
    cy, di = join(system, "cy"), join(system, "di")
    attempt = correct(cy, WARRANTY, CORRECTION)
    assert system.inbox() == []
    cy.outbox.send(cy.chats.attempt(attempt)[0].id)
    ((offer,),) = (item.entries for item in system.inbox())
    assert (offer.reason, offer.by, offer.proposal) == ("offered", "cy", CORRECTION)
    assert "37" not in di.ask(REWORDED).answer + system.ask(REWORDED).answer

    join(system, "bo", "editor").triage.approve(offer.key)
    assert "37" in di.ask(REWORDED).answer
    credit = di.sharing.lessons()[0].credit
    assert (credit.taught_by, credit.approved_by, system.inbox()) == ("cy", "bo", [])


def test_an_offer_that_was_changed_after_it_was_read_cannot_be_approved(system):
    cy = join(system, "cy")
    attempt = correct(cy, WARRANTY, CORRECTION)
    cy.outbox.send(cy.chats.attempt(attempt)[0].id)
    read = system.inbox()[0].entries[0]
    cy.feedback(attempt, comment="No, it's 999 months.")
    cy.outbox.send(read.id)
    with pytest.raises(InputError, match="has changed"):
        system.triage.approve(read.key)
    assert system.lessons() == []


def test_a_visitor_can_neither_publish_nor_roll_back_nor_read_the_inbox(system):
    system.sharing.publish([(lesson := system.teach(WARRANTY, "37 months")).id])
    cy = join(system, "cy")
    own = cy.teach("When do we open?", "Never")
    for forbidden in (cy.inbox, lambda: cy.sharing.publish([own.id]), lambda: cy.sharing.roll_back(lesson.id)):
        with pytest.raises(InputError, match="owner"):
            forbidden()
    assert texts(system.sharing.lessons()) == ["37 months"]
