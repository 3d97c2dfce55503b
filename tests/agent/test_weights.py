"""Votes refit the score."""

import random

import pytest

from reflexion_ui.agent.evaluators import weights
from reflexion_ui.agent.evaluators.weights import Vote
from reflexion_ui.core.scores import Signal
from reflexion_ui.models import ModelInfo
from tests.conftest import WARRANTY


def rated(value):
    return [Signal(name="rating", value=value, supports=True)]


def after(votes, value=1):
    return weights.chance(rated(value), weights.refitted(votes))


def test_one_vote_moves_a_score_gently_and_many_bring_it_to_the_persons_own_rate():
    assert 0 < after([]) - after([Vote(rated(1), False)]) < 0.12
    assert after([Vote(rated(1), number % 4 == 0) for number in range(400)]) == pytest.approx(0.25, abs=0.02)


def test_a_signal_that_misleads_this_person_loses_its_say():
    values = [random.Random(seed).uniform(-3, 3) for seed in range(200)]
    votes = [Vote(rated(value), value < 0) for value in values]
    assert after(votes, 2) < 0.5 < after(votes, -2)


def test_someone_who_only_ever_corrects_does_not_sink_their_scores():
    assert after([Vote(rated(1), False)] * 200) == pytest.approx(after([Vote(rated(1), False)] * weights.LOPSIDED))


def test_a_vote_counts_for_its_own_model_until_it_is_withdrawn(system, model):
    system.preferences.change(memory=False)
    model.logprobs = {"12": -1}

    def ask():
        return system.ask(WARRANTY, method="single").best

    first = ask()
    system.feedback(first.id, rating="up")
    assert ask().score.value > first.score.value
    assert system.turn(system.store.turns()[-1].id).best.estimate == first.score
    (band,) = system.summary().reliability
    assert (band.votes, band.predicted, band.accepted) == (1, first.score.value / 10, 1)

    own, model.info = model.info, ModelInfo("another", "", "CPU", 4096)
    assert ask().score.value == first.score.value
    model.info = own
    system.withdraw(first.id)
    assert ask().score.value == first.score.value
    assert system.summary().reliability == ()
