"""Shares with their uncertainty."""

import math
from collections.abc import Sequence

import numpy as np

Z = 1.96
RESAMPLES = 5000


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the textbook one, it holds near 0 and 1."""
    centre = hits + Z**2 / 2
    spread = Z * math.sqrt(hits * (total - hits) / total + Z**2 / 4)
    return max((centre - spread) / (total + Z**2), 0), (centre + spread) / (total + Z**2)


def share(outcomes: Sequence[bool]) -> str:
    hits, total = sum(outcomes), len(outcomes)
    low, high = wilson(hits, total)
    return f"{hits} of {total} ({low * 100:.0f}-{high:.0%})"


def paired_interval(differences: np.ndarray) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean difference, from one difference for each task."""
    means = np.random.default_rng(0).choice(differences, (RESAMPLES, len(differences))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return low, high


def points(difference: float, low: float, high: float) -> str:
    """A difference between shares, with its interval, in percentage points."""
    return f"{100 * difference:+.0f} ({100 * low:+.0f} to {100 * high:+.0f})"
