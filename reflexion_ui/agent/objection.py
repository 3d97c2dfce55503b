"""Tells whether a message in the chat box corrects the answer before it, or goes on from it."""

from reflexion_ui.agent import verdicts
from reflexion_ui.core.events import Events, Objected, Working
from reflexion_ui.core.records import Exchange
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model, Models

# Of the small classifier's score. docs/measurements.md has the rows that set them.
POSSIBLE = 0.1  # under this the model is not asked, so that a plain question does not wait
SURE = 0.7  # from here on it decides alone, where the model is in doubt


def check(models: Models, request: Request) -> Events:
    yield Working(part="recall")
    if is_correction(models.judge, request.history[-1], request.turn.question, request.correction_score):
        yield Objected()


def is_correction(model: Model, last: Exchange, message: str, score: float) -> bool:
    if score < POSSIBLE:
        return False
    verdict = verdicts.corrects(model, last.question, last.answer, message)
    return score >= SURE if verdict is None else verdict
