"""Conventions, facts about the person, rules and examples reach the requests that they are for."""

import math
from dataclasses import replace

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.models import ModelInfo
from tests.conftest import WARRANTY, correct, texts
from tests.system.test_sharing import join

QUOTE, VAT = "Quote for 3 hours at £50", "wrong, our quotes always include 20% VAT so its £180"
DINNER, DIET = "Suggest a quick dinner", "im vegetarian and allergic to nuts"
LUNCH = "Give me one idea for a high-protein lunch"
LATE, HIYA = "Write a short mail to a customer whose parcel is late", "Hiya! So sorry, it's on its way. Cheers, Mia"
READY = "Write a short mail to a customer whose chair is ready"


def edit(system, question, better_answer):
    first = system.ask(question, max_attempts=1).best
    system.feedback(first.id, better_answer=better_answer)
    return first.id


def messages(model):
    return [message["content"] for message in model.prompts["actor"][-1]]


def weighing(model, odds):
    """SmolLM3's cut-offs, and these log-odds for the texts that a check is about."""
    model.info, weigh = ModelInfo("SmolLM3-3B", "", "", 4096), model.weigh

    def scripted(prompts, choices):
        found = [value for text, value in odds.items() if text in prompts[0][-1]["content"]]
        is_a_check = prompts[0][0]["content"].startswith("You say whether")
        return [[found[0], 0]] if found and is_a_check else weigh(prompts, choices)

    model.weigh = scripted


@pytest.mark.parametrize(
    ("question", "comment", "like", "other"),
    [
        ("How do I install requests?", "no we use uv here, never pip", "How do I install pandas?", "Who wrote Emma?"),
        (
            "What causes black holes to form?",
            "correct, but didn't explain gravitational collapse clearly",
            "Can small stars form black holes?",
            "Write a limerick about a cat",
        ),
    ],
)
def test_a_convention_comes_with_its_question_and_its_reflection(system, model, question, comment, like, other):
    model.replies["reflector"].append("I missed it. I will not again.")
    correct(system, question, comment)
    assert messages(model)[2] == "I missed it. I will not again."
    system.ask(like, max_attempts=1)
    _, told, promise, asked = messages(model)
    assert (question in told, comment in told, promise) == (True, True, "I missed it. I will not again.")
    assert asked.startswith(f"{like}\n(Remember: ")
    model.verdicts["applies", other] = False
    assert system.recall(other) == []


def test_a_method_comes_in_the_persons_words_alone(system, model):
    model.replies["reflector"].append("I will add £20.")
    correct(system, QUOTE, VAT)
    system.ask("Quote for 5 hours at £40", max_attempts=1)
    _, told, promise, asked = messages(model)
    assert (QUOTE in told, VAT in told, "£20" in promise, "figures anew" in asked) == (True, True, False, True)


def test_a_reflection_on_words_that_have_since_changed_is_not_shown(system, model):
    correct(system, QUOTE, "our quotes always include VAT")
    system.ask("Quote for 5 hours at £40")
    assert "I guessed" in model.last("actor")
    system.curation.rewrite(system.lessons()[0].id, QUOTE, "our quotes leave out VAT", "kind")
    system.ask("Quote for 5 hours at £40")
    assert "I guessed" not in model.last("actor")


@pytest.mark.parametrize(("second", "recalled"), [(-2, 1), (0, 2)])
def test_a_second_convention_needs_a_clearer_yes_than_the_first(system, model, second, recalled):
    system.teach(QUOTE, "Quotes include 20% VAT.", reach="kind")
    system.teach("Write a mail to a customer about a quote", "Sign as Mia.", reach="kind")
    weighing(model, {"VAT": -2, "Mia": second})
    assert len(system.recall("Quote a customer for 5 hours at £40")) == recalled


def test_a_refusal_keeps_a_convention_from_like_requests_and_not_from_its_own_kind(system):
    correct(system, "Write a Python function that adds two numbers", "we always put type hints on python functions")
    turn = system.ask("Write a JavaScript function that doubles a number")
    system.feedback(turn.best.id, not_for=turn.lessons[0].id)
    assert system.recall("Write a JavaScript function that halves a number") == []
    assert system.recall("Write a Python function that multiplies two numbers") == system.lessons()


def test_only_standing_rules_are_judged_as_rules(system, model):
    correct(system, DINNER, DIET)
    system.teach(DINNER, "Give amounts in grams.", reach="kind")
    system.teach("", "Be brief.", reach="always")
    model.prompts.clear()
    assert len(system.ask(LUNCH).lessons) == 3
    criteria = "".join(prompt[-1]["content"].partition("Rule:")[2] for prompt in model.prompts["breaks"])
    assert [text in criteria for text in ("vegetarian", "grams", "Be brief.")] == [False, False, True]


@pytest.mark.parametrize(
    ("odds", "places"), [(4, [True, True]), (-1.5, [True, False]), (-math.inf, [True, False]), (-5, [False, False])]
)
def test_a_fact_about_the_person_stands_beside_the_question_only_where_it_surely_matters(system, model, odds, places):
    correct(system, DINNER, DIET)
    weighing(model, {"vegetarian": odds})
    turn = system.ask(LUNCH, max_attempts=1)
    assert [DIET in message for message in messages(model)] == places
    system.chats.retry(turn.id).finish()
    assert [DIET in message for message in messages(model)] == places


def test_many_facts_about_the_person_all_reach_a_request_however_far(system, model):
    facts = [
        DIET,
        *(f"I play the {instrument}" for instrument in "cello flute oboe harp tuba viola horn banjo".split()),
    ]
    for fact in facts:
        system.teach("", fact, reach="person")
    system.ask("Which music should I practise?")
    instructions, asked = messages(model)
    assert ([fact for fact in facts if fact not in instructions], asked) == ([], "Which music should I practise?")


def test_a_refused_fact_about_the_person_stays_out_of_like_requests_and_of_no_others(system):
    correct(system, "What is the capital of Peru?", DIET)
    turn = system.ask(LATE)
    system.feedback(turn.best.id, not_for=turn.lessons[0].id)
    assert (system.recall(READY), texts(system.recall("Plan a dinner party menu"))) == ([], [DIET])


def test_an_editors_fact_about_themselves_stays_their_own(system):
    editor = join(system, "bo", "editor")
    correct(editor, DINNER, DIET)
    assert (texts(editor.recall(LUNCH)), join(system, "di").recall(LUNCH)) == ([DIET], [])


def test_rules_are_limited_by_tokens_and_those_left_out_are_named_and_not_judged(system, model):
    rules = [system.teach("", f"Rule {number}: " + "never say so " * 20, reach="always") for number in range(12)]
    fact = system.teach(WARRANTY, "37 months.")
    assert len(system.ask(WARRANTY).best.saw.lessons) == 13
    model.info = replace(model.info, context=900)
    model.prompts.clear()
    turn = system.ask(WARRANTY)
    left_out = turn.left_out(turn.best)
    assert (fact.id in turn.best.saw.lessons, 0 < len(left_out) < len(rules)) == (True, True)
    assert [rule for rule in rules if rule.text.strip() not in model.everything()] == left_out[::-1]


def test_edits_stand_as_earlier_turns_and_the_nearest_is_last(system, model):
    edit(system, "Write a short mail to a customer whose table is ready", "Hiya! Come and get it. Cheers, Mia")
    edit(system, LATE, HIYA)
    system.ask(READY)
    assert messages(model)[1:] == [LATE, HIYA, system.lessons()[0].question, system.lessons()[0].text, READY]
    assert system.recall("Who wrote Emma?") == []


@pytest.mark.parametrize(("odds", "recalled"), [(-4, [HIYA]), (-6, [])])
def test_only_a_very_clear_no_keeps_an_example_out(system, model, odds, recalled):
    edit(system, LATE, HIYA)
    weighing(model, {"Hiya": odds})
    assert texts(system.recall(READY)) == recalled


def test_a_follow_up_stays_next_to_what_it_refers_to(system, model):
    edit(system, LATE, HIYA)
    chat = system.ask(READY).conversation_id
    model.replies["follow_up"].append("What about a short mail to a customer whose sofa is ready?")
    assert system.ask("what about the sofa?", conversation_id=chat).lessons
    assert messages(model)[1:4] == [LATE, HIYA, READY]


def test_an_edit_of_a_fact_is_no_example_and_a_correction_does_not_amend_an_example(system, model):
    edit(system, WARRANTY, "37 months.")
    edit(system, LATE, HIYA)
    model.verdicts["changes", "Later"] = True
    correct(system, READY, "too long")
    assert [(one.reach, one.amends) for one in system.lessons()] == [("question", ()), ("example", ()), ("always", ())]


@pytest.mark.parametrize(
    "feedback", [{"better_answer": "Send it back within 45 days."}, {"comment": "mention the 45 days"}]
)
def test_a_grounded_answer_may_rest_on_an_example_or_a_convention(model, feedback):
    with ReflexionSystem() as before:
        before.feedback(before.ask("Explain our refund process").best.id, **feedback)
    system = ReflexionSystem(grounded=True)
    assert system.lessons()[0].reach in ("example", "kind")
    model.answers("You have 45 days.")
    assert system.ask("Explain our refund process").answer == "You have 45 days."


@pytest.mark.parametrize("was_guessed_otherwise", [False, True])
def test_what_replaces_a_hand_over_is_a_fact_however_open_the_request(model, was_guessed_otherwise):
    with ReflexionSystem(grounded=True) as system:
        declined = system.ask("Explain our refund process")
        assert declined.outcome == "declined"
        system.feedback(declined.best.id, better_answer="Send it back within 45 days.")
        if was_guessed_otherwise:
            with system.memory.editing() as editor:
                editor.change(system.lessons()[0].id, reach="example", reach_known=False)
    assert [lesson.reach for lesson in ReflexionSystem().lessons()] == ["question"]


def test_an_approved_haiku_is_not_repeated(system, model):
    model.answers("Red leaves drift slowly", "Jane Austen.")
    for question in ("Write a haiku about autumn", "Who wrote Emma?"):
        system.feedback(system.ask(question).best.id, "up")
    assert (system.recall("Write a haiku about autumn"), texts(system.recall("Who wrote Emma?"))) == (
        [],
        ["Jane Austen."],
    )


def test_an_edit_is_the_answer_to_its_own_request(system, model):
    edit(system, LATE, HIYA)
    system.ask(LATE)
    assert f"Correct answer: {HIYA}" in messages(model)[1]


def test_the_models_own_opinion_does_not_undo_a_convention(system, model):
    correct(system, "How do I install requests?", "no we use uv here, never pip")
    model.answers("Run uv add pandas.")
    model.doubts("Run uv add pandas.")
    [attempt] = system.ask("How do I install pandas?").attempts
    assert [signal.name for signal in attempt.score.evidence] == ["confidence"]
    assert "What the user told me before, which is right: no we use uv here" in model.last("reflector")


def test_a_thumbs_up_does_not_tie_a_fact_about_the_person_to_a_request_that_it_came_to_regardless(system):
    correct(system, DINNER, DIET)
    system.feedback(system.ask(LATE).best.id, "up")
    assert system.curation.wordings() == {}


def test_of_many_rules_a_correction_is_compared_with_the_nearest(system, model):
    for rule in ("Answer in French.", *(f"Never mention product {number}." for number in range(9))):
        system.teach("", rule, reach="always")
    model.verdicts |= {("changes", "Later"): False, ("changes", "French"): True}
    correct(system, WARRANTY, "Answer in German.")
    assert (system.lessons()[-1].amends, len(model.prompts["changes"])) == ((system.lessons()[0].id,), 5)
