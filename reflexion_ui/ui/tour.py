"""Three clicks that show the point, on the live model: ask, correct, and ask in other words."""

from typing import Literal

from reflexion_ui.ui.view import View

QUESTION = "What is the warranty on the X200?"
CORRECTION = "No, it's 37 months."
REWORDED = "How long is the X200 covered for?"


def step(view: View) -> Literal["", "correct", "reword", "recalled", "missed"]:
    """What to offer under the conversation. It follows from the turn, so it survives a reload."""
    if view.runs or not (turn := view.turns[0]).answer:
        return ""
    if turn.question == REWORDED:
        return "recalled" if any(map(turn.given, turn.attempts)) else "missed"
    return "reword" if any(one.feedback and one.feedback.words for one in turn.attempts) else "correct"
