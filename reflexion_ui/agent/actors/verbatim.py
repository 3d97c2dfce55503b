"""The actors that repeat a text which is written already. No model takes part."""

from reflexion_ui.agent.evaluators import judge
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Answered, Events, Prompted, Scored, Spent, Stepped
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.models import Models


def fixed_reply(_: Models, request: Request, attempt: Attempt) -> Events:
    """Gives a lesson that is marked "reply with exactly this"."""
    if not (lesson := request.fixed):
        return
    if attempt.saw:
        yield Prompted(attempt_id=attempt.id, saw=attempt.saw.but(lessons=(lesson.id,)))
    yield Answered(attempt_id=attempt.id, text=lesson.says, finish="complete")
    signal = Signal(name="correction", value=1, supports=True, reason="A fixed reply, word for word.")
    yield Scored(attempt_id=attempt.id, score=judge.score(signal, request, attempt))


def first_attempt(_: Models, request: Request, attempt: Attempt) -> Events:
    """Gives the request's first attempt, so that an experiment can compare methods from the same start."""
    first = request.first or attempt
    if first.saw:
        yield Prompted(attempt_id=attempt.id, saw=first.saw)
    yield from (Stepped(attempt_id=attempt.id, step=step) for step in first.steps)
    yield Answered(attempt_id=attempt.id, text=first.text, finish=first.finish, confidence=first.confidence)
    yield from (Scored(attempt_id=attempt.id, score=score) for score in first.scores)
    yield Spent(attempt_id=attempt.id, cost=first.cost)
