"""What the judge is asked. `benchmarks/judge_auroc.py` picks the general wordings."""

import math
import re
from typing import NamedTuple

MOST_RULES = 8


class Criterion(NamedTuple):
    question: str
    fault: str
    """What is said of an answer that is weakest on it."""


GENERAL = (
    Criterion("Is the answer correct? Reply Yes or No.", "The answer may be inaccurate."),
    Criterion("Is the answer complete? Reply Yes or No.", "The answer may be incomplete."),
    Criterion("Is this a good answer? Reply Yes or No.", "The answer may not be helpful."),
)


def of_rule(rule: str) -> Criterion:
    return Criterion(
        f'The writer was told: "{rule}" Did the writer do so? Reply Yes or No.',
        f"The answer may break the rule: {rule}",
    )


def of_rubric(rubric: str) -> list[Criterion]:
    """One for each line, but for headings. A long style guide is judged several lines at a time."""
    lines = [re.sub(r"^\s*([-*•]|\d+[.)])\s+", "", line).strip() for line in rubric.splitlines()]
    rules = [line for line in lines if line and not line.startswith("#")]
    size = math.ceil(len(rules) / MOST_RULES) or 1
    return [of_rule(" ".join(rules[start : start + size])) for start in range(0, len(rules), size)]


def in_words(rubric: str) -> str:
    """For a server that gives no probabilities."""
    asked = (
        f"Rules:\n{rubric}\nHow well does the answer follow them" if rubric else "How correct and helpful is the answer"
    )
    return f"{asked}, from 0 to 10? Reply with the number alone."
