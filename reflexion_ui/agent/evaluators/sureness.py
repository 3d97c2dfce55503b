"""Turns the model's own doubt into a share from 0 to 1. A person's votes move the line at which it is doubtful."""

import math
from collections.abc import Sequence

from reflexion_ui.core.scores import USUAL_LINE

AT_THE_LINE = 7 / 9  # which scores 7
STEEPNESS = 2
LINES = [tenths / 10 for tenths in range(5, 41)]
INERTIA = 4  # the votes that a line has to win, for each unit that it lies from the usual one


def share(surprisal: float, line: float) -> float:
    log_odds = math.log(AT_THE_LINE / (1 - AT_THE_LINE)) + STEEPNESS * (line - surprisal)
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def line_for(right: Sequence[float], wrong: Sequence[float]) -> float:
    """The line that agrees best with the votes on answers with these surprisals.

    Most people only ever correct, so all the wrong answers together count for no more than the right ones.
    """
    worth = min(1, len(right) / len(wrong)) if wrong else 0

    def cost(line: float) -> float:
        false_alarms, misses = sum(one > line for one in right), sum(one <= line for one in wrong)
        return false_alarms + worth * misses + INERTIA * abs(line - USUAL_LINE)

    return min(LINES, key=cost)
