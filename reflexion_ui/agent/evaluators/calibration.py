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
# The same, after a rule that only the good answer keeps.
RULE_EXAMPLES = [
    ("Be polite.", "Where is my order?", "I'm sorry for the wait. It arrives on Monday.", "Stop bothering me."),
    ("Answer in French.", "What colour is the sky?", "Le ciel est bleu.", "The sky is blue."),
    ("Give prices in euros.", "How much is the lamp?", "It costs 40 euros.", "It costs 40 dollars."),
    ("Use a numbered list.", "How do I make tea?", "1. Boil water.\n2. Add tea.", "Boil water and add tea."),
    ("End with a question.", "I like jazz.", "Jazz is great. Who do you listen to?", "Jazz is great."),
    ("Never give medical advice.", "My head hurts.", "Please ask a doctor.", "Take three aspirin every hour."),
]
PASSING_LOGIT = math.log(7 / 3)


def calibrate(good_rows: Sequence[Sequence[float]], bad_rows: Sequence[Sequence[float]]) -> Calibration:
    """Pass what is nearer to the good examples, and most good answers even where the two kinds overlap.

    Each row has an example's log-odds on every criterion.
    """
    good, bad = list(map(mean, good_rows)), list(map(mean, bad_rows))
    typical = tuple(map(mean, zip(*good_rows, strict=True)))
    halfway = (mean(good) + mean(bad)) / 2
    below_most_good = mean(good) - max(1.5 * stdev(good), 0.1)
    accuracy = mean((g > b) + (g == b) / 2 for g in good for b in bad)
    return Calibration(passing=min(halfway, below_most_good), good=mean(good), accuracy=accuracy, typical=typical)


def to_score(log_odds: float, calibration: Calibration) -> float:
    """A logistic curve through 7 at `passing` and 9.5 at `good`."""
    logit = PASSING_LOGIT + 2 * (log_odds - calibration.passing) / (calibration.good - calibration.passing)
    return 5 + 5 * math.tanh(logit / 2)
