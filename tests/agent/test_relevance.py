"""The chat model's Yes or No, and what decides where it gives none."""

import math

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.errors import ModelError
from reflexion_ui.models import ModelInfo
from tests.conftest import REWORDED, WARRANTY, texts

COLOUR = "What colour is the X200?"
REFUND, REPLY = "Can I get a refund?", "Please write to refunds@shop.example."


@pytest.mark.parametrize("gives_probabilities", [True, False])
def test_a_no_keeps_the_nearest_lesson_out(system, model, gives_probabilities):
    model.gives_probabilities = gives_probabilities
    model.verdicts |= {("answers", COLOUR): False, ("answers", REWORDED): True}
    lesson = system.teach(WARRANTY, "37 months.")
    assert [system.recall(COLOUR), system.recall(REWORDED)] == [[], [lesson]]
    assert [system.ask(question).lessons for question in (COLOUR, REWORDED)] == [(), (lesson,)]


def test_a_yes_lets_in_a_loose_wording_but_no_clear_miss(system, model):
    lesson = system.teach("How much is delivery?", "£39.")
    loose = "hi hw much is delivry to leeds"
    assert system.recall(loose) == []
    model.verdicts["answers", "New question"] = True
    assert [system.recall(loose), system.recall("Who wrote Emma?")] == [[lesson], []]


def test_at_most_three_facts_are_checked(system, model):
    for thing in ("kettle", "toaster", "blender", "mixer", "grill"):
        system.teach(f"How much does the {thing} cost?", f"The {thing} is £20.")
    model.verdicts["answers", "New question"] = False
    system.ask("How much does the juicer cost?")
    assert 0 < sum("juicer" in prompt[-1]["content"] for prompt in model.prompts["answers"]) <= 3


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-360M-Instruct", "smollm2:135m"])
def test_a_model_that_answers_at_random_is_not_asked(system, model, name):
    model.info = ModelInfo(name, "", "", 4096)
    system.teach(WARRANTY, "37 months.")
    assert texts(system.ask(REWORDED).lessons) == ["37 months."]
    assert model.prompts.keys().isdisjoint({"answers", "agrees"})


def test_without_a_chat_model_the_vote_decides(shared_encoder, monkeypatch):
    def missing(*_):
        raise ModelError("There is no model.")

    monkeypatch.setattr(models, "load_model", missing)
    system = ReflexionSystem()
    lesson = system.teach("Does the X200 come with a charger?", "Yes.")
    asked = ["Does a charger come with the X200?", "Does the X300 come with a charger?", "When does the shop close?"]
    assert [system.recall(question) for question in asked] == [[lesson], [], []]


@pytest.mark.parametrize(
    ("message", "fixed"),
    [
        (REFUND, True),
        ("could i be refunded", True),
        (f"{REFUND} Also my battery is smoking", False),
        ("can i get a refund and its smoking too", False),
    ],
)
def test_a_fixed_reply_is_the_whole_answer_only_to_a_message_that_asks_nothing_else(system, model, message, fixed):
    system.teach(REFUND, REPLY, verbatim=True)
    model.answers("Stop using it.")
    turn = system.ask(message)
    assert (turn.answer == REPLY, texts(turn.lessons)) == (fixed, [REPLY])
    system.feedback(turn.best.id, "up")
    assert (system.ask(message).answer == REPLY) == fixed


@pytest.mark.parametrize(
    ("name", "odds", "recalled"),
    [("SmolLM3-3B", -2, 1), ("SmolLM3-3B", -5, 0), ("other", -1, 1), ("other", -5, 0), ("other", -math.inf, 1)],
)
def test_only_a_clear_no_keeps_a_convention_out(system, model, name, odds, recalled):
    model.info, model.weigh = ModelInfo(name, "", "", 4096), lambda *_: [[odds, 0]]
    system.teach("Write a Python function that adds two numbers", "Use type hints in Python.", reach="kind")
    assert len(system.recall("Write a Python function that reverses a string")) == recalled


@pytest.mark.parametrize(
    ("agrees", "on_the_point", "against"),
    [(True, True, set()), (False, False, set()), (False, True, {"lesson"})],
)
def test_the_model_tells_whether_an_answer_in_other_figures_goes_against_a_lesson(
    system, model, agrees, on_the_point, against
):
    system.teach("When do you close?", "At 5pm.")
    model.verdicts |= {("answers", "shut"): True, ("agrees", "17:00"): agrees, ("answers", "17:00"): on_the_point}
    model.answers("At 17:00.")
    evidence = system.ask("What time do you shut?", max_attempts=1).best.score.evidence
    assert {one.name for one in evidence if not one.supports} == against


@pytest.mark.parametrize("odds", [-4, -0.5])
def test_the_no_of_an_unknown_model_that_says_it_to_everything_does_not_count(system, model, odds):
    model.weigh = lambda *_: [[odds, 0]]
    lesson = system.teach(WARRANTY, "37 months.")
    assert system.recall(REWORDED) == [lesson]


TWO_MATTERS = "Can I have a refund? Also my battery is smoking"


def test_the_check_is_shown_the_sentence_that_found_the_lesson_and_the_whole_message(system, model):
    lesson = system.teach(REFUND, REPLY)
    model.verdicts["answers", "New question"] = False
    model.verdicts["answers", f"New message: {TWO_MATTERS}\nNew question: Can I have a refund?\n"] = True
    assert system.ask(TWO_MATTERS).lessons == (lesson,)
    assert system.recall("The station sold me this ticket, not you. Can I have a refund?") == []


@pytest.mark.parametrize("is_about_the_refund", [True, False])
def test_a_correction_amends_a_lesson_on_one_of_two_matters_only_if_it_is_about_it(system, model, is_about_the_refund):
    lesson = system.teach(REFUND, REPLY)
    comment = "No, refunds go through the web form." if is_about_the_refund else "No, the battery is a fire risk."
    model.verdicts |= {("answers", "New question"): True, ("changes", comment): is_about_the_refund}
    system.feedback(system.ask(TWO_MATTERS, max_attempts=1).best.id, comment=comment)
    (correction,) = (one for one in system.lessons() if one.comment == comment)
    assert correction.is_fact
    assert (lesson.id in correction.amends) == is_about_the_refund
    assert system.memory.wordings.refused_for(TWO_MATTERS) == set()


def test_a_lesson_on_one_of_two_matters_raises_no_alarm_against_the_answer_to_both(system, model):
    system.teach(REFUND, REPLY)
    model.verdicts |= {("answers", "New question"): True, ("agrees", "Unplug"): False}
    model.answers(f"{REPLY} Unplug the battery.")
    evidence = system.ask(TWO_MATTERS, max_attempts=1).best.score.evidence
    assert "lesson" not in {one.name for one in evidence if not one.supports}


def test_an_answer_is_not_held_to_the_earlier_of_two_lessons_in_conflict(system, model):
    old = system.teach("Why was I charged for a cash withdrawal?", "Withdrawals over £200 a month cost 2%.")
    new = system.teach("there seems to be a new fee for taking out cash", "Withdrawals over £300 a month cost 2%.")
    assert len(system.curation.conflicts()) == 1
    model.verdicts |= {("answers", "New question"): True, ("agrees", old.text): False}
    model.answers(new.text)
    evidence = system.ask(old.question, max_attempts=1).best.score.evidence
    assert {one.name: one.supports for one in evidence if one.name in ("correction", "lesson")} == {"lesson": True}
