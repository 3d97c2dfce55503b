"""Puts a model's log-odds of Yes on the scale of scores, from a few built-in examples."""

import math
from collections.abc import Sequence
from statistics import mean, stdev

from reflexion_ui.request import Calibration

# A question, a good answer and a bad one. Model-written.
EXAMPLES = [
    ("What is the capital of Japan?", "The capital of Japan is Tokyo.", "The capital of Japan is Beijing."),
    ("What is 12 plus 9?", "21", "12 plus 9 is 30."),
    (
        "Why do leaves change colour in autumn?",
        "Trees stop making chlorophyll as the days shorten, so the yellow and red pigments show through.",
        "Autumn is a season. Many people like to go for walks.",
    ),
    ("How do I get the length of a list in Python?", "Use `len(items)`.", "Lists have no length in Python."),
    ("Hello!", "Hello! How can I help you today?", "The the the the the"),
    (
        "Suggest a quick dinner.",
        "Try an omelette with spinach and cheese. It takes about ten minutes.",
        "The train leaves from platform four.",
    ),
]
PASSING_LOGIT = math.log(7 / 3)


def calibrate(good: Sequence[float], bad: Sequence[float]) -> Calibration:
    """Pass what is nearer to the good examples, and most good answers even where the two kinds overlap."""
    halfway = (mean(good) + mean(bad)) / 2
    below_most_good = mean(good) - max(1.5 * stdev(good), 0.1)
    accuracy = mean((g > b) + (g == b) / 2 for g in good for b in bad)
    return Calibration(passing=min(halfway, below_most_good), good=mean(good), accuracy=accuracy)


def to_score(log_odds: float, calibration: Calibration) -> float:
    """A logistic curve through 7 at `passing` and 9.5 at `good`."""
    logit = PASSING_LOGIT + 2 * (log_odds - calibration.passing) / (calibration.good - calibration.passing)
    return 5 + 5 * math.tanh(logit / 2)
