"""What a correction does to the lessons that the corrected answer rested on."""

from datetime import date

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts
from tests.system.test_sharing import join

COLOUR, LATER = "What colour is the X200?", "it went down to two years"


@pytest.fixture
def amended(system, model):
    model.verdicts["answers", REWORDED] = True
    old = system.teach(WARRANTY, "37 months.")
    attempt = correct(system, REWORDED, LATER)
    return old, system.lessons()[-1], attempt


def test_the_two_are_recalled_together_with_the_correction_as_the_later_word(system, model, amended):
    assert [texts(ReflexionSystem().recall(asked)) for asked in (WARRANTY, REWORDED)] == [[LATER, "37 months."]] * 2
    system.ask(WARRANTY)
    assert f'37 months.\nYou repeated that when I asked "{REWORDED}", and I corrected you: {LATER}' in model.last(
        "actor"
    )
    assert system.curation.conflicts() == []


def test_an_answer_that_follows_the_amendment_is_not_held_to_the_old_lesson(system, model, amended):
    model.answers("It is 24 months.")
    assert {"correction", "lesson"}.isdisjoint(one.name for one in system.ask(WARRANTY).attempts[0].score.evidence)


def test_withdrawing_the_correction_leaves_the_old_lesson_alone(system, amended):
    system.withdraw(amended[2])
    assert texts(system.recall(WARRANTY)) == ["37 months."]


def test_replace_it_and_keep_both_last(system, model, amended):
    old, new, _ = amended
    system.curation.keep_both(new.id, old.id)
    model.verdicts["answers", f"New question: {WARRANTY}"] = False
    assert texts(ReflexionSystem().recall(WARRANTY)) == ["37 months."]
    system.curation.affirm(new.id, over=old.id)
    assert texts(ReflexionSystem().recall(WARRANTY)) == texts(system.lessons()) == [LATER]


def test_a_new_answer_takes_the_amendments_place(system, amended):
    system.teach(REWORDED, "18 months.")
    assert texts(system.recall(WARRANTY)) == ["18 months.", "37 months."]


@pytest.mark.parametrize("verdict", [False, None])
def test_a_lesson_that_does_not_answer_the_question_was_a_stray(system, model, verdict):
    lesson = system.teach("How much is a puncture repair?", "£20 with the tube.")
    asked = "how much is it to fix a buckled wheel"
    model.verdicts["answers", asked] = True
    first = system.ask(asked).best
    model.verdicts["answers", asked] = verdict
    turn = system.feedback(first.id, comment="no a wheel repair is £35")
    assert (first.saw.lessons, turn.attempts[-1].saw.lessons) == ((lesson.id,), ())
    assert [(one.question, one.confirms) for one in system.curation.wordings()[lesson.id]] == [(asked, False)]
    assert (len(system.lessons()), system.lessons()[-1].amends) == (2, ())
    assert system.memory.usage()[lesson.id].down == 0
    system.withdraw(first.id)
    assert system.curation.wordings() == {}


@pytest.mark.parametrize("old_reach", ["question", "always"])
@pytest.mark.parametrize("comment", ["not anymore, moved to Bristol", "I live in Bristol now"])
def test_the_later_word_holds_whatever_the_reach(system, model, old_reach, comment):
    model.verdicts |= {("answers", "Leeds"): True, ("changes", "Bristol"): True}
    system.teach("Where do I live?", "I live in Leeds", reach=old_reach)
    correct(system, "Which city do I live in?", comment)
    system.ask("Where do I live?")
    assert (
        f'I live in Leeds\nYou repeated that when I asked "Which city do I live in?", and I corrected you: {comment}'
        in model.last("actor")
    )


def test_the_amendment_of_a_rule_is_no_fact_that_other_answers_are_held_to(system, model):
    model.verdicts["changes", "Bristol"] = True
    system.teach("", "I live in Leeds", reach="always")
    correct(system, "Which city do I live in?", "not anymore, moved to Bristol")
    assert [one.reach for one in system.recall("Who wrote Emma?")] == ["always", "always"]


def test_a_comment_on_manner_leaves_the_fact_alone_and_a_fact_leaves_the_rule(system, model):
    model.verdicts |= {("answers", REWORDED): True, ("changes", "Later"): False}
    system.teach(WARRANTY, "37 months.")
    correct(system, REWORDED, "Keep answers short.")
    correct(system, "Who wrote Emma?", "No, it's Jane Austen.")
    assert ([one.amends for one in system.lessons()], system.curation.wordings()) == ([(), (), ()], {})


def test_a_visitor_amends_or_replaces_a_shared_lesson_for_themselves_and_an_editor_for_all(system):
    old = system.teach(WARRANTY, "37 months.")
    system.sharing.publish([old.id])
    cy, bo, di = join(system, "cy"), join(system, "bo", "editor"), join(system, "di")
    correct(cy, REWORDED, LATER)
    assert [texts(who.recall(WARRANTY)) for who in (cy, di)] == [[LATER, "37 months."], ["37 months."]]
    cy.curation.affirm(cy.lessons()[0].id, over=old.id)
    assert [texts(who.recall(WARRANTY)) for who in (cy, di)] == [[LATER], ["37 months."]]
    correct(bo, REWORDED, LATER)
    assert texts(di.recall(WARRANTY)) == [LATER, "37 months."]
    bo.curation.affirm(bo.lessons()[0].id, over=old.id)
    assert texts(di.recall(WARRANTY)) == texts(system.lessons()) == [LATER]


RETURNS = {
    "How long do I have to return an item?": "30 days.",
    "What is the refund window?": "30 days.",
    "Can I exchange a gift?": "Yes, within 30 days of delivery.",
    "How heavy is the cargo bike?": "30 kg.",
}


def by_comment(system, question):
    correct(system, question, "No, it's 45 days.")


def by_teaching(system, question):
    system.teach(question, "45 days.")


def by_editing(system, question):
    system.curation.rewrite(system.lessons()[0].id, question, "45 days.", "question")


@pytest.mark.parametrize("way", [by_comment, by_teaching, by_editing])
def test_other_rows_with_the_corrected_figure_are_listed_and_stay(system, way):
    teach_rows(system, [Row("row", *row) for row in RETURNS.items()])
    first, second, third, _ = RETURNS
    way(system, first)
    assert sorted(old.question for _, old in system.curation.conflicts()) == [third, second]
    assert (len(system.lessons()), system.recall(second)[0].text) == (4, "30 days.")


def test_a_request_to_forget_teaches_nothing_and_starts_no_retry(system):
    correct(system, WARRANTY, CORRECTION)
    turn = system.feedback(system.ask(REWORDED).best.id, comment="Please forget that.")
    assert (texts(system.lessons()), len(turn.attempts), turn.best.feedback.forgets) == ([CORRECTION], 1, True)


def test_taking_a_thumbs_down_back_takes_back_what_was_held_against_its_retries(system):
    first = system.ask(WARRANTY).best.id
    assert "Repeats an answer that you rejected" in system.feedback(first, "down").model_dump_json()
    turn = system.withdraw(first)
    assert "you rejected" not in turn.model_dump_json()
    assert (turn.best.id, any(one.ignores_correction for one in turn.attempts), system.memory.all()) == (
        first,
        False,
        {},
    )


def edit(system, winner):
    system.curation.rewrite(winner.id, "Where does my bike go?", "In the new shed.", "question")


def disable_and_enable(system, winner):
    system.curation.override_status({winner.id: "disabled"})
    system.curation.affirm(winner.id)


def give_a_last_day(system, winner):
    system.curation.rewrite(winner.id, winner.question, winner.text, "question", "2999-01-31")


def reword_the_loser(system, winner):
    system.curation.rewrite(
        system.curation.all()[winner.id].other_answers[0], "Where do I park?", "The yard.", "question"
    )


@pytest.mark.parametrize("change", [edit, disable_and_enable, give_a_last_day, reword_the_loser])
def test_keep_only_this_stands(system, change):
    winner, loser = system.teach("Where do I put my bike?", "In the shed."), system.teach("Where do I park?", "Yard.")
    system.curation.affirm(winner.id, over=loser.id)
    change(system, winner)
    assert (
        [one.id for one in ReflexionSystem().lessons()]
        == [one.id for one in system.recall(loser.question)]
        == [winner.id]
    )


@pytest.mark.parametrize("chosen", [date(2999, 6, 30), None])
def test_importing_again_leaves_an_edited_last_day(system, chosen):
    rows = [Row("row", "Is there a sale?", "Yes.", expires=date(2999, 1, 31))]
    teach_rows(system, rows)
    system.curation.rewrite(system.lessons()[0].id, "Is there a sale?", "Yes.", "question", chosen)
    teach_rows(system, rows)
    assert [one.expires for one in system.lessons()] == [chosen]


def test_the_model_and_no_count_of_words_tells_which_of_several_lessons_is_amended(system, model):
    plain = system.teach("How long do I have to return an item?", "You have 30 days.")
    gift = system.teach("How long do I have to return a gift?", "Within 30 days of the purchase date.")
    model.verdicts["answers", "New question"] = True
    model.answers("The deadline is 30 days from the date of purchase.")
    correct(system, "what's the deadline for returning something", "No, it's 45 days.")
    assert set(system.lessons()[-1].amends) == {plain.id, gift.id}
