"""Votes move the line between sure and doubtful."""

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.agent.confidence import line_for
from reflexion_ui.models import ModelInfo
from reflexion_ui.system import votes
from reflexion_ui.thresholds import DOUBTFUL_SURPRISAL
from tests.conftest import WARRANTY


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ([], [], DOUBTFUL_SURPRISAL),
        ([], [0.6] * 200, DOUBTFUL_SURPRISAL),  # someone who only ever corrects
        ([0.2], [0.6] * 200, DOUBTFUL_SURPRISAL),
        ([2.5], [], DOUBTFUL_SURPRISAL),
        (
            [0.3, 0.7, 1.1, 1.4] * 10,
            [0.3, 0.7, 1.1, 1.4] * 10,
            DOUBTFUL_SURPRISAL,
        ),  # the votes say nothing of confidence
        ([2.0] * 10, [3.0] * 10, 2.0),
        ([0.3] * 10, [1.2] * 10, 1.1),
    ],
)
def test_the_line_moves_only_to_where_it_agrees_with_more_votes(right, wrong, line):
    assert line_for(right, wrong) == line


def asked(system, question=WARRANTY):
    return system.ask(question, method="single").best


def test_votes_count_for_their_own_model_until_they_are_withdrawn(system, model):
    system.preferences.change(memory=False)
    model.logprobs = {"12": -2}
    doubted = [asked(system) for _ in range(3)]
    assert all(attempt.doubtful for attempt in doubted)
    for attempt in doubted:
        system.feedback(attempt.id, rating="up")
    assert not asked(ReflexionSystem(memory=False)).doubtful
    judge = system.summary().judge
    assert (judge.votes, judge.approved, judge.approved_and_passed) == (3, 3, 0)

    own, model.info = model.info, ModelInfo("another", "", "CPU", 4096)
    assert asked(system).doubtful
    model.info = own
    for attempt in doubted:
        system.withdraw(attempt.id)
    assert asked(system).score == doubted[0].score


@pytest.mark.parametrize(("comment", "moves"), [("No, it's 37 months.", True), ("Never use emojis.", False)])
def test_a_correction_of_style_says_nothing_of_truth(system, model, comment, moves):
    system.preferences.change(memory=False, max_attempts=1)
    model.logprobs = {"12": -1.2}
    for number in range(3):
        model.answers("Paris.")
        system.feedback(asked(system, f"What is the capital of France, part {number}?").id, rating="up")
        system.feedback(asked(system).id, comment=comment)
    assert (votes.line(system.store, model.info.label) < DOUBTFUL_SURPRISAL) == moves


def test_twenty_corrections_leave_other_scores_as_they_were_and_a_question_refits_nothing(system, model, monkeypatch):
    model.logprobs = {"12": -1.2}
    before = asked(system, "How long is a lease?").score
    for number in range(20):
        system.feedback(asked(system, f"What is the warranty on the X{number}?").id, comment="No, it's 37 months.")
    monkeypatch.delattr(votes.Votes, "refit")
    assert asked(system, "How long is a lease?").score == before
