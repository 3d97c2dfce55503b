"""The reflection proposes a rule, and the person decides."""

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem
from reflexion_ui.system import archive
from tests.conftest import WARRANTY, correct, texts
from tests.memory.test_carry_over import HIYA, LATE, READY, edit

RULE = "In mails, open with Hiya."


@pytest.fixture
def proposal(system, model):
    model.replies["proposal"].append(f"Rule: {RULE}\nMore prose.")
    edit(system, LATE, HIYA)
    (offered,) = system.proposals()
    return offered


@pytest.mark.parametrize("text", [None, "Open mails with Hello."])
def test_nothing_reaches_a_prompt_before_it_is_kept(system, model, proposal, text):
    system.ask(READY)
    assert (proposal.text, RULE in model.last("actor")) == (RULE, False)
    system.keep(proposal.id, text)
    reopened = ReflexionSystem()
    reopened.ask(READY)
    assert (text or RULE) in model.last("actor")
    assert (reopened.proposals(), texts(reopened.lessons())) == ([], [HIYA, text or RULE])


def test_a_no_stands(system, proposal):
    system.forget(proposal.id)
    assert (ReflexionSystem().proposals(), texts(ReflexionSystem().lessons())) == ([], [HIYA])


def test_it_goes_with_the_edit(system, proposal):
    system.withdraw(proposal.sources[0].attempt_id)
    assert system.proposals() == []


def test_an_empty_change_is_refused_and_the_offer_stays(system, proposal):
    with pytest.raises(ReflexionError, match="rule"):
        system.keep(proposal.id, " ")
    assert system.proposals() == [proposal]


def test_the_reflection_on_an_edit_knows_whose_words_are_whose(model, proposal):
    assert f"My answer: It is covered for 12 months.\nThe user wrote this in its place: {HIYA}" in model.last(
        "reflector"
    )


@pytest.mark.parametrize("reply", ["None, it only corrects a fact.", "Rule:", "Rule: " + "on and " * 40])
def test_a_reply_that_is_no_whole_rule_offers_nothing(system, model, reply):
    model.replies["proposal"].append(reply)
    edit(system, WARRANTY, "37 months.")
    assert system.proposals() == []


@pytest.mark.parametrize(
    ("first", "second", "offered"),
    [
        ("give baking amounts in grams", "baking amounts in grams please", ["Use grams."]),
        ("give baking amounts in grams", "Never use emojis.", []),
        ("No, it's 200 g.", "No, it's 150 g.", []),
    ],
)
def test_like_corrections_given_twice_lead_to_a_proposal(system, model, first, second, offered):
    model.replies["proposal"].append("Rule: Use grams.")
    model.verdicts["changes", "Later"] = False
    correct(system, "How much flour for pancakes?", first)
    assert system.proposals() == []
    correct(system, "How much sugar for a cake?", second)
    assert texts(system.proposals()) == offered


def test_trying_it_first_replays_related_and_unrelated_questions_and_saves_nothing(system, model, proposal):
    related = [READY, "Write a short mail to a customer who wants a refund", "Write a mail to a customer about a delay"]
    for question in (*related, "Who wrote Emma?", "What is the capital of Peru?", "How high is Everest?"):
        system.ask(question)
    before = archive.pack(system)
    model.answers(*["Dear Sir.", "Hiya."] * 3, "Plain.", "Plain.")
    replays = [(one.related, one.recalled, one.without, one.with_it) for one in system.try_lesson(proposal.id)]
    assert replays == [(True, True, "Dear Sir.", "Hiya.")] * 3 + [(False, False, "Plain.", "Plain.")] * 2
    assert [RULE in prompt[-1]["content"] for prompt in model.prompts["actor"][-8:]] == [False, True] * 3 + [False] * 2
    assert archive.pack(system) == before


def test_any_lesson_can_be_tried(system):
    lesson = system.teach(WARRANTY, "37 months.")
    [replayed] = system.try_lesson(lesson.id)
    assert ("12 months" in replayed.without, "37 months" in replayed.with_it) == (True, True)
    assert system.try_lesson(system.teach("", "Be brief.", reach="always").id) == []
    with pytest.raises(ReflexionError, match="no lesson"):
        system.try_lesson("missing")
