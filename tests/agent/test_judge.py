import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.agent.evaluators.calibration import calibrate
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
    ("verdict", "answer", "reason"),
    [
        (True, "At 17:00.", "Agrees with your correction."),
        (False, "At 19:00.", "Does not follow your correction."),
        (None, "Sure: we close at 5pm.", "Agrees with your correction."),
        (None, "At 17:00.", None),
        (None, "We close at 15pm.", None),
    ],
)
def test_the_model_tells_whether_a_retry_follows_the_correction_and_doubt_raises_no_alarm(
    system, model, verdict, answer, reason
):
    model.verdicts["comparer", answer] = verdict
    model.answers("At 6pm.", answer)
    retry = system.feedback(system.ask("When do you close?").best.id, comment="we close at 5pm").attempts[1]
    assert next((one.reason for one in retry.score.evidence if one.name == "correction"), None) == reason
