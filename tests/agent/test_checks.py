"""The evaluators that know: expected answers, unit tests and heuristics; and the judge's rules."""

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem, models
from reflexion_ui.agent.evaluators import heuristics
from tests.conftest import CORRECTION, WARRANTY
from tests.fakes import ScriptedModel

DOUBLE = "Write a Python function double(x)."
RIGHT = "```python\ndef double(x):\n    return 2 * x\n```"
WRONG = "Here:\n```python\ndef double(x):\n    return x * x\n```"
TESTS = "assert double(2) == 4\nassert double(3) == 6"


@pytest.mark.parametrize(
    ("expected", "answer", "passes"),
    [
        ("1,000", "$1000", True),
        ("$1000", "It comes to 1000.0.", True),
        (1000.0, "So 4 * 250 = $1,000", True),
        (0, "Nothing is left: 0", True),
        (1e-7, "0.0000001", True),
        ("0.5", "The answer is 1/2.", True),
        ("-5", "It is \N{MINUS SIGN}5 degrees.", True),
        ("7", "Seven.", True),
        ("18", "She makes $18 from the 9 eggs.", True),
        ("18", "First 16 - 7 = 9.\n\\boxed{18}\nThat took 2 steps.", True),
        ("5", "-5", False),
        ("37", "137", False),
        ("37", "37.5", False),
        ("18", "Either 17 or 18.", False),
        ("18", "It is not 18.", False),
        ("Paris", "paris.", True),
        ("Zürich", "**Zurich**", True),
        ("Paris", "The capital of France is Paris.", True),
        ("the Beatles", "Answer: Beatles", True),
        ("yes", "Yes, it is.", True),
        ("A", "a", True),
        ("C++", "C", False),
        ("yes", "No.", False),
        ("Paris", "Not Paris.", False),
        ("Paris", "Paris or Lyon", False),
        ("Paris", "No, Paris.", False),
        ("Paris", "Paris Hilton", False),
    ],
)
def test_an_expected_answer_matches_after_normalising(system, model, expected, answer, passes):
    model.answers(answer)
    best = system.ask("What is the capital of France, or the worth of 9 eggs?", expected=expected, method="single").best
    assert (best.score.source, best.score.passed, best.verified) == ("check", passes, passes)


def test_partial_credit_never_passes_whatever_the_threshold(system, model):
    system.preferences.change(threshold=0)
    model.answers("Ada King", "Ada Lovelace")
    first, second = system.ask("Who?", expected="Ada Lovelace").attempts
    assert (first.score.value, first.verified, second.score.value) == (2.5, False, 10)


def test_the_model_may_shorten_its_reply_but_not_change_it(system, model):
    reply = "Of the two singers, Craig has sung in far more bands than Doherty."
    model.answers(reply, reply)
    model.replies["in_short"] += ["Craig", "Presley"]
    assert system.ask("Craig or Doherty?", expected="Craig", method="single").best.verified
    assert not system.ask("Craig or Doherty?", expected="Presley", method="single").best.verified


@pytest.mark.parametrize("method", ["reflexion", "retry", "self-refine", "critic", "react", "team"])
def test_no_prompt_and_no_lesson_learns_the_expected_answer(system, model, method):
    turn = system.ask(WARRANTY, expected="quokka months", method=method)
    system.feedback(turn.best.id, rating="down")
    assert "F1" in turn.attempts[0].score.reason
    told = model.everything() + repr(system.memory.all())
    assert "quokka" not in told
    assert "F1" not in told


def test_a_check_activates_the_lesson_and_a_person_outranks_it(system, model):
    model.answers("12", "37")
    turn = system.ask(WARRANTY, expected=37)
    assert "it is wrong" in model.last("reflector")
    assert [lesson.answer for lesson in system.lessons()] == ["37"]
    assert system.feedback(turn.attempts[0].id, rating="up").answer == "12"


def test_each_test_reaches_the_reflection_with_its_actual_value(system, model):
    model.answers(WRONG, RIGHT)
    first, second = system.ask(DOUBLE, tests=TESTS).attempts
    assert [step.ok for step in first.steps] == [True, False]
    for role in ("reflector", "actor"):
        assert "Failed: assert double(3) == 6  # got 9\nPassed: assert double(2) == 4" in model.last(role)
    assert (first.score.value, second.verified, len(system.lessons())) == (2.5, True, 1)


def test_the_models_own_tests_rank_with_the_judge_and_activate_no_lesson(system, model):
    model.answers(WRONG, RIGHT)
    model.replies["tests"].append("(3) == 6\nassert double(1) == 2\nassert double(")
    turn = system.ask(DOUBLE, tests="auto")
    assert "x * x" not in model.last("tests")
    assert len(model.prompts["tests"]) == 1
    assert turn.checks.asserts == ["assert double(3) == 6", "assert double(1) == 2"]
    assert turn.attempts[0].score.reason == "Passed 0 of 2 tests that the model wrote."
    assert (turn.answer, turn.best.score.source, turn.best.verified) == (RIGHT, "judge", False)
    assert system.lessons() == []


def test_what_the_sandbox_lacks_is_no_failure(system, model):
    model.answers("```python\nimport heapq\ndef double(x):\n    return 2 * x\n```")
    (attempt,) = system.ask(DOUBLE, tests=TESTS).attempts
    assert attempt.score_from("check").value is None
    assert attempt.score_from("check").reason.startswith("Could not check")
    assert (attempt.state, attempt.verified) == ("not checked", False)


def test_of_two_checks_the_failing_one_counts(system, model):
    model.answers(f"{WRONG}\nAnswer: 4")
    assert not system.ask(DOUBLE, tests=TESTS, expected=4, method="single").best.verified


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tests": "assert double(2 == 4"}, "not valid Python in line 1"),
        ({"tests": "double(2) == 4"}, "no assert"),
        ({"game": 0}, "no game 0"),
        ({"game": 1, "expected": "x"}, "scores itself"),
    ],
)
def test_a_check_that_could_never_work_is_refused_before_anything_is_saved(system, given, message):
    with pytest.raises(ReflexionError, match=message):
        system.ask(DOUBLE, **given)
    assert system.summary().turns == 0


@pytest.mark.parametrize(
    ("text", "cut_off", "loops"),
    [
        ("It is good. " + "I am not sure. " * 4 + "I am n", True, True),
        ("\n".join(f"{n}. Eat more greens" for n in range(1, 12)), False, True),
        ("the " * 40, False, True),
        ("Very, very, very good.", False, False),
        (str([0] * 40), False, False),
        (" ".join(f"{n} times 2 is {2 * n}." for n in range(20)), True, False),
    ],
)
def test_a_looping_answer_is_told_from_a_repetitive_one(text, cut_off, loops):
    assert heuristics.loops(text, cut_off, "Well?") == loops


def test_an_empty_or_looping_answer_is_sent_back_but_not_one_that_was_asked_for(system, model):
    model.answers("", "go on " * 30, "Fine.", "hello " * 30)
    turn = system.ask("How many times did she win?")
    assert [attempt.score.evaluator for attempt in turn.attempts] == ["heuristics", "heuristics", "judge"]
    assert "loop" in model.last("reflector")
    assert len(system.ask("Sag 30 Mal hello.").attempts) == 1


def test_a_rubric_is_judged_rule_by_rule_and_the_broken_one_is_named(system, model):
    system.preferences.change(rubric="# House style\n- Be brief.\n- Sign with Yours.")
    model.answers("Soon.", "Soon. Yours, Bo")
    model.faults("Soon.", "Sign")
    first, second = system.ask("When?").attempts
    assert first.score.reason == "It seems to break the rule: Sign with Yours."
    assert (first.remedy.fault, first.remedy.step) == (first.score.reason, "rule")
    assert not second.doubtful


def test_a_second_model_judges_and_gets_only_its_own_key(model, monkeypatch):
    second, keys = ScriptedModel(), {}

    def load(settings, _):
        keys[settings.base_url] = settings.api_key
        return second if settings.base_url == "http://judge" else model

    monkeypatch.setattr(models, "load_model", load)
    second.faults("It is covered for 12 months.")
    with ReflexionSystem(
        base_url="http://actor", api_key="secret", judge_base_url="http://judge", rubric="Rhyme."
    ) as system:
        assert system.ask(WARRANTY, max_attempts=1).best.score.value < 7
    assert (set(second.prompts), set(model.prompts)) == ({"breaks"}, {"actor", "reflector"})
    assert keys["http://judge"] is None


def test_agreement_with_the_votes_is_set_against_chance(system, model):
    system.preferences.change(memory=False, max_attempts=1)

    def vote(answer, rating):
        model.answers(answer)
        system.feedback(system.ask(WARRANTY, method="single").best.id, rating=rating)

    for rating in ("up", "up", "up", "down", "down"):
        vote("Passed.", rating)
    agreement = system.summary().judge
    assert (agreement.agreed, agreement.by_chance, agreement.no_better_than_chance) == (3, 3, True)
    model.doubts("Doubted.")
    for _ in range(3):
        vote("Doubted.", "down")
    assert not system.summary().judge.no_better_than_chance


def test_a_correction_is_still_watched_for_when_a_check_has_decided(system, model):
    turn = system.feedback(system.ask(WARRANTY, expected=12).best.id, comment=CORRECTION)
    assert "37" in turn.answer
    assert turn.best.score_from("judge").reason == "Agrees with your correction."


def test_a_numbered_loop_is_found_without_a_space_after_its_numbers():
    assert heuristics.loops("\n".join(f"{number})check the cable" for number in range(1, 12)), False, "What now?")
