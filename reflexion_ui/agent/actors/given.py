"""Repeats an attempt that was written already, so that methods can be compared from the same start."""

from reflexion_ui.core.events import Answered, Events, Prompted, Scored, Spent, Stepped
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def act(_: Models, request: Request, attempt: Attempt) -> Events:
    first = request.first or attempt
    if first.saw:
        yield Prompted(attempt_id=attempt.id, saw=first.saw)
    yield from (Stepped(attempt_id=attempt.id, step=step) for step in first.steps)
    yield Answered(attempt_id=attempt.id, text=first.text, finish=first.finish, confidence=first.confidence)
    yield from (Scored(attempt_id=attempt.id, score=score) for score in first.scores)
    yield Spent(attempt_id=attempt.id, cost=first.cost)
