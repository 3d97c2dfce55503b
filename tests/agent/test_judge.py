import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.agent.evaluators.calibration import calibrate
from reflexion_ui.memory.editor import taught
from tests.conftest import WARRANTY


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (-6, 1), (9, 0.1), (0, 15)])
def test_the_scale_holds_whatever_the_models_bias_and_confidence(shift, stretch):
    good, bad = ([shift + stretch * x for x in xs] for xs in ([0.5, 1, 1.5, 2], [-2, -1.5, -1, -0.5]))
    scale = calibrate(good, bad)
    assert (scale.passing, scale.accuracy) == (pytest.approx(shift), 1)


def test_a_judge_that_cannot_tell_gives_no_figure_and_says_so(system, model):
    model.log_odds.clear()
    score = system.ask(WARRANTY).best.score
    assert score.value is None
    assert "judges poorly" in score.reason


def test_each_model_is_calibrated_once(model):
    ReflexionSystem().ask(WARRANTY)
    assert "Tokyo" in model.everything()
    model.prompts.clear()
    assert ReflexionSystem().ask(WARRANTY).best.score.value >= 7
    assert "Tokyo" not in model.everything()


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
        ("It is named Pelican.", "It is named Guest.", False, True),
        ("That is wrong.", "That is wrong.", False, False),
    ],
)
def test_agreement_with_a_correction(system, comment, answer, agrees, contradicts):
    lesson = system.memory.reader().read(taught(WARRANTY, "", comment=comment, wrong_answer="24 months, from Sydney."))
    agreed = agreement.verdict(system.engine.sameness(), answer, lesson) == "same"
    assert (agreed, agreement.contradicts(system.engine.models(), answer, lesson)) == (agrees, contradicts)
