"""Three clicks that show the point, on the live model: ask, correct, and ask in other words."""

from reflexion_ui.ui.view import View

QUESTION = "What is the warranty on the X200?"
CORRECTION = "No, it's 37 months."
REWORDED = "How long is the X200 covered for?"


def step(view: View) -> str:
    """What to offer under the conversation. It follows from the turn, so it survives a reload."""
    if len(view.turns) != 1 or view.runs or not (turn := view.turns[0]).answer:
        return ""
    comments = [attempt.feedback.comment for attempt in turn.attempts if attempt.feedback]
    if turn.question == QUESTION:
        return "reword" if CORRECTION in comments else "" if comments or view.lessons_used else "correct"
    return "done" if turn.question == REWORDED and view.lessons_used else ""
