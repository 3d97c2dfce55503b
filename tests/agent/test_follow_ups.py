"""Questions that lean on their conversation."""

import pytest

from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts


def test_a_follow_up_is_learned_and_recalled_standing_alone(system, model):
    model.replies["follow_up"] += ["How long is the warranty on the X200?"] * 2
    for expected in ([], [CORRECTION]):
        conversation = system.ask("Tell me about the X200.").conversation_id
        turn = system.ask("and how long is the warranty on that one?", conversation_id=conversation)
        assert texts(turn.lessons) == expected
        system.feedback(turn.best.id, comment=CORRECTION)
    assert [lesson.question for lesson in system.lessons()] == ["How long is the warranty on the X200?"]
    assert texts(system.recall(REWORDED)) == [CORRECTION]


def test_an_unfaithful_rephrasing_gives_way_to_the_persons_own_words(system, model):
    model.replies["follow_up"].append("How tall is Big Ben?")
    turn = system.ask("how long is it covered?", conversation_id=system.ask("I own an X200.").conversation_id)
    assert turn.standalone == "I own an X200. how long is it covered?"


@pytest.mark.parametrize("question", [REWORDED, "My X200 broke, is it covered?", "Write a poem about rain."])
def test_questions_that_stand_alone_are_not_rephrased(system, model, question):
    system.ask(question, conversation_id=system.ask(WARRANTY).conversation_id)
    assert not model.prompts["follow_up"]


def test_a_pronoun_alone_does_not_make_a_follow_up(system, model):
    model.replies["follow_up"].append("Is it safe to eat raw eggs?")
    turn = system.ask("Is it safe to eat raw eggs?", conversation_id=system.ask(WARRANTY).conversation_id)
    assert turn.standalone == ""
