"""Turns evidence into the chance that the person accepts an answer: a logistic regression, which their votes refit."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from reflexion_ui.core.records import Turn
from reflexion_ui.core.request import Weights
from reflexion_ui.core.scores import Signal

BASE = "base"
"""Stands in every score, so that a person can be stricter or kinder all round."""
CHOSEN: Weights = {
    BASE: (0, 0),
    "correction": (0, 6),
    "lesson": (0, 2),
    "open": (1.7, 0),
    "relevant": (0, 3),
    "contradicted": (-4, 0),
    "echo": (-7, 0),
    "rule": (0, 6),
    "opinion": (0.85, 1.4),
    "rating": (0, 1),
}
"""No public set has these. The last two put a lone opinion on the scale of scores."""
SPREAD = 0.5  # how far, in log-odds, one person's weights are expected to lie from those that ship
MOST_VOTES = 500
LOPSIDED = 5


class Vote(NamedTuple):
    evidence: Sequence[Signal]
    accepted: bool


@cache
def shipped() -> Weights:
    """`python -m reflexion_ui.bench.scores --fit` writes the file."""
    fitted = json.loads((resources.files(__package__) / "weights.json").read_bytes())
    return {name: (bias, slope) for name, (bias, slope) in fitted.items()} | CHOSEN


def chance(evidence: Sequence[Signal], weights: Weights | None = None) -> float:
    weights = weights or shipped()
    return float(_logistic(_features(evidence, list(weights)) @ np.ravel(list(weights.values()))))


def votes(turns: Iterable[Turn], model: str) -> list[Vote]:
    """The latest on this model's answers. They are read from the turns, so one that is withdrawn leaves no trace."""
    voted = [
        (attempt.feedback.given_at, Vote(attempt.estimate.evidence, attempt.approved))
        for turn in turns
        for attempt in turn.attempts
        if attempt.feedback and attempt.estimate and attempt.saw and attempt.saw.model == model
    ]
    return [vote for _, vote in sorted(voted, key=lambda one: one[0])[-MOST_VOTES:]]


def refitted(given: Sequence[Vote]) -> Weights:
    """Many people only ever correct. Lest all their scores sink, one kind of vote outweighs the other only so far."""
    counts = {side: sum(vote.accepted == side for vote in given) for side in (False, True)}
    worth = [min(1, LOPSIDED * (counts[not vote.accepted] + 1) / counts[vote.accepted]) for vote in given]
    return fit(given, worth, shipped(), SPREAD) if given else shipped()


def fit(given: Sequence[Vote], worth: Sequence[float], prior: Weights, spread: float) -> Weights:
    """The likeliest weights, under a normal prior."""
    rows = np.array([_features(vote.evidence, list(prior)) for vote in given])
    accepted, start = np.array([vote.accepted for vote in given]), np.ravel(list(prior.values())).astype(float)
    # Newton's method with the curvature at its greatest, so that no step overshoots.
    step = np.linalg.inv((rows.T * worth) @ rows / 4 + np.eye(len(start)) / spread**2)
    weights = start.copy()
    for _ in range(100):
        weights += step @ (rows.T @ (worth * (accepted - _logistic(rows @ weights))) - (weights - start) / spread**2)
    return {name: (bias, slope) for name, (bias, slope) in zip(prior, weights.reshape(-1, 2).tolist(), strict=True)}


def _features(evidence: Sequence[Signal], names: Sequence[str]) -> np.ndarray:
    found = {BASE: 0.0} | {signal.name: signal.value for signal in evidence}
    return np.ravel([(name in found, found.get(name, 0.0)) for name in names])


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
