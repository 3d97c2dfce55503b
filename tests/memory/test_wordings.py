"""A lesson collects the questions that a person confirms or refuses it for, and they vote."""

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem, cli
from reflexion_ui.memory import voting
from reflexion_ui.system import archive
from tests.conftest import REWORDED, WARRANTY, texts
from tests.system.test_sharing import join

COLOUR = "What colour is the X200?"
LOST, LOOSE, LOOSER = "How do I freeze my card?", "someone nicked my wallet", "my wallet was nicked yesterday"


def wordings(system):
    return [(one.question, one.confirms) for own in system.curation.wordings().values() for one in own]


def test_approving_an_answer_adds_its_question_until_that_is_withdrawn(system):
    system.teach(WARRANTY, "37 months.")
    attempt = system.ask(REWORDED).best.id
    system.feedback(attempt, "up")
    assert wordings(system) == wordings(ReflexionSystem()) == [(REWORDED, True)]
    system.withdraw(attempt)
    assert wordings(system) == []


def test_a_wording_brings_the_lesson_to_questions_like_it(system):
    lesson = system.teach(LOST, "Choose Freeze in the app.")
    assert system.recall(LOOSER) == []
    system.memory.wordings.add(lesson.id, [LOOSE])
    assert system.recall(LOOSER) == [lesson]


def test_a_confirmed_wording_and_a_clear_miss_need_no_check(system, model):
    lesson = system.teach(WARRANTY, "37 months.")
    system.feedback(system.ask(REWORDED).best.id, "up")
    model.prompts.clear()
    model.verdicts["answers", "X"] = False
    asked = [WARRANTY.lower(), REWORDED, "Who wrote Emma?", "What is the warranty on the X300?"]
    assert [system.recall(question) for question in asked] == [[lesson], [lesson], [], []]
    assert dict(model.prompts) == {}


def test_of_several_facts_only_the_one_that_gave_the_answer_gains_a_wording(system, model):
    system.teach("How much is delivery?", "It costs £5 by courier.")
    speed = system.teach("How long does delivery take?", "It takes three working days.")
    model.answers("It takes three working days.")
    turn = system.ask("when will my delivery come")
    system.feedback(turn.best.id, "up")
    assert (len(turn.lessons), list(system.curation.wordings())) == (2, [speed.id])


def test_lessons_with_the_same_answer_pool_their_votes_and_stay_apart(system):
    def votes():
        asked = "until when can I use my card"
        [vector] = system.memory.index().vectors([asked])
        box = voting.Box(system.memory.index, [voting.Ballot(one.question, one) for one in system.lessons()])
        return [one.vote for one in voting.vote([box], asked, vector, asked)]

    system.teach("What is my card's expiry date?", "See the back of it.")
    other = system.teach("How long is my card valid?", "Look in the app.")
    first, second = votes()
    system.curation.rewrite(other.id, other.question, "See the back of it.", "question")
    assert votes() == pytest.approx([first + second, second])
    system.teach(other.question, "Three years.")
    assert texts(system.lessons()) == ["See the back of it.", "Three years."]


def test_not_for_this_question_retries_without_the_lesson_and_lasts_until_it_is_withdrawn(system, model):
    lesson = system.teach(WARRANTY, "37 months.")
    first = system.ask(COLOUR).best
    model.answers("It is red.")
    turn = system.feedback(first.id, not_for=lesson.id)
    assert (first.saw.lessons, turn.best.saw.lessons, turn.answer) == ((lesson.id,), (), "It is red.")
    assert "37" not in model.last("actor")
    assert wordings(system) == [(COLOUR, False)]
    asked = [COLOUR, "Which colour does the X200 have?", REWORDED]
    assert [ReflexionSystem().recall(question) for question in asked] == [[], [], [lesson]]
    assert len(system.feedback(first.id, not_for=lesson.id).attempts) == 2
    system.withdraw(first.id)
    assert (wordings(system), system.recall(COLOUR)) == ([], [lesson])


def test_a_refusal_also_keeps_out_another_lesson_with_that_answer(system):
    first = system.teach(WARRANTY, "37 months.")
    system.teach(REWORDED, "37 months.")
    system.memory.wordings.add(first.id, [COLOUR], confirms=False)
    assert system.recall(COLOUR) == []


def test_a_standing_rule_can_be_refused_for_one_question(system):
    rule = system.teach("", "Keep answers short.", reach="always")
    system.feedback(system.ask("Explain tides in depth.").best.id, not_for=rule.id)
    assert [system.recall(question) for question in ("Explain tides in depth.", "Explain rain.")] == [[], [rule]]


def test_only_a_lesson_that_the_answer_used_can_be_refused(system):
    lesson = system.teach(WARRANTY, "37 months.")
    attempt = system.ask("Who wrote Emma?").best
    with pytest.raises(ReflexionError, match="did not use a lesson"):
        system.feedback(attempt.id, "up", not_for=lesson.id)
    assert system.chats.attempt(attempt.id)[1] == attempt


def test_the_command_refuses_a_lesson(system):
    lesson = system.teach(WARRANTY, "37 months.")
    assert cli.main(["feedback", system.ask(COLOUR).best.id, "--not-for", lesson.id]) == 0
    assert wordings(system) == [(COLOUR, False)]


def test_a_wording_that_was_struck_out_does_not_come_back(system):
    lesson = system.teach(WARRANTY, "37 months.")
    system.feedback(system.ask(REWORDED).best.id, "up")
    system.curation.remove_wording(system.curation.wordings()[lesson.id][0].id)
    assert wordings(ReflexionSystem()) == []


def test_wordings_are_mended_after_a_crash_outlive_their_chat_and_go_into_the_archive(system):
    system.teach(WARRANTY, "37 months.")
    turn = system.feedback(system.ask(REWORDED).best.id, "up")
    (system.store.folder / "wordings.json").unlink()
    opened, moved = ReflexionSystem(), ReflexionSystem(user="moved")
    opened.chats.delete(turn.conversation_id)
    archive.unpack(moved, archive.pack(opened))
    assert wordings(opened) == wordings(moved) == [(REWORDED, True)]


def test_a_visitors_wordings_serve_them_alone(system):
    lesson = system.teach(WARRANTY, "37 months.")
    system.sharing.publish([lesson.id])
    cy, di = join(system, "cy"), join(system, "di")
    cy.feedback(cy.ask(COLOUR).best.id, not_for=lesson.id)
    assert [texts(who.recall(COLOUR)) for who in (cy, di, system)] == [[], ["37 months."], ["37 months."]]
    assert [wordings(who) for who in (cy, di, system)] == [[(COLOUR, False)], [], []]


def test_the_owners_wordings_serve_visitors_who_never_see_them(system, model):
    lesson = system.teach(LOST, "Choose Freeze in the app.")
    system.sharing.publish([lesson.id])
    system.memory.wordings.add(lesson.id, [LOOSE])
    cy = join(system, "cy")
    turn = cy.ask(LOOSER)
    assert (texts(turn.lessons), wordings(cy)) == ([lesson.text], [])
    assert LOOSE not in model.everything() + turn.model_dump_json()


def test_a_short_word_does_not_decide_which_lesson_an_approval_confirms(system, model):
    plain = system.teach("How long do I have to return an item?", "You have 30 days to return it.")
    system.teach("How long do I have to return a gift?", "Within 30 days, with the gift receipt.")
    model.verdicts["answers", "New question"] = True
    model.answers("The deadline is 30 days.")
    system.feedback(system.ask("what's the deadline for returning something").attempts[0].id, "up")
    assert plain.id in system.memory.wordings.by_lesson()
