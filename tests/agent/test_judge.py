import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.cues import reads_as_correction
from reflexion_ui.evaluators import agreement
from reflexion_ui.evaluators.calibration import EXAMPLES, calibrate, to_score
from reflexion_ui.evaluators.criteria import GENERAL
from reflexion_ui.records import Lesson
from tests.conftest import WARRANTY


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (-6, 1), (9, 0.1), (0, 15)])
def test_the_scale_holds_whatever_the_models_bias_and_confidence(shift, stretch):
    good, bad = ([shift + stretch * x for x in xs] for xs in ([0.5, 1, 1.5, 2], [-2, -1.5, -1, -0.5]))
    scale = calibrate([[x] for x in good], [[x] for x in bad])
    assert all(7 <= to_score(x, scale) <= 10 for x in good)
    assert all(0 <= to_score(x, scale) < 7 for x in bad)


def test_a_judge_that_cannot_tell_passes_answers_and_says_so(system, model):
    model.log_odds.clear()
    score = system.ask(WARRANTY).best.score
    assert score.value >= 7
    assert "judges poorly" in score.reason


def test_each_model_is_calibrated_once(model):
    for _ in range(2):
        ReflexionSystem().ask(WARRANTY)
    assert len(model.prompts["judge"]) == len(GENERAL) * (2 * len(EXAMPLES) + 2)


@pytest.mark.parametrize(
    ("reply", "value"),
    [("8", 8), ("10.", 10), ("**Score: 7.5**", 7.5), ("I give it 9/10.", 9), ("6 out of 10", 6), ("3\nIt is vague.", 3)]
    + [(reply, None) for reply in ["Fine.", "", "37", "-2", "85/100", "It says 2 years.", "1. It is vague"]],
)
def test_without_probabilities_the_score_is_read_from_text_or_left_unscored(system, model, reply, value):
    model.gives_probabilities = False
    model.replies["judge"].append(reply)
    assert system.ask(WARRANTY, max_attempts=1).best.score.value == value


@pytest.mark.parametrize(
    ("comment", "answer", "agrees", "contradicts"),
    [
        ("No, it's 37 months.", "A 37-month warranty.", True, False),
        ("No, it's 37 months.", "It is 137 months.", False, True),
        ("No, it's 37 months.", "It is not 37 months but 12.", False, True),
        ("No, it's 37 months.", "The X200 is well covered.", False, False),
        ("37 months, not 24.", "37 months.", True, False),
        ("It is two years.", "2 years.", True, False),
        ("It costs $1,000.", "1000.0 dollars.", True, False),
        ("Not Sydney. Canberra.", "Canberra.", True, False),
        ("Not Sydney. Canberra.", "Sydney, of course.", False, True),
        ("It is named Pelican.", "It is named Guest.", False, False),
        ("That is wrong.", "That is wrong.", False, False),
    ],
)
def test_agreement_with_a_correction(comment, answer, agrees, contradicts):
    lesson = Lesson(question=WARRANTY, comment=comment, wrong_answer="12 months, from Sydney.")
    assert (agreement.agrees(answer, lesson), agreement.contradicts(answer, lesson)) == (agrees, contradicts)


@pytest.mark.parametrize(
    "message",
    [
        "No, it's 37 months.",
        "no its 37",
        "Hmm, that\u2019s not right",
        "Actually it is Canberra",
        "It's 37 months.",
        "37 months",
        "Wrong. Can you check?",
        "Right, but it leaves out the collapse",
        "You forgot the tax",
        "Falsch, 11 Tage.",
        "That isn't true",
    ],
)
def test_messages_that_read_as_corrections(message):
    assert reads_as_correction(message, "It is covered for 12 months.")


@pytest.mark.parametrize(
    "message",
    ["No thanks", "Nothing else", "Now the X300", "Is it 37 months?", "Thanks!", "Give me 3 ideas", "Notes on Rome"],
)
def test_messages_that_do_not(message):
    assert not reads_as_correction(message, "It is covered for 12 months.")
