"""Gives a lesson that is marked "reply with exactly this". No model takes part."""

from reflexion_ui.agent.evaluators import judge
from reflexion_ui.core.events import Answered, Events, Prompted, Scored
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.models import Models


def reply(_: Models, request: Request, attempt: Attempt) -> Events:
    if not (lesson := request.fixed):
        return
    if attempt.saw:
        yield Prompted(attempt_id=attempt.id, saw=attempt.saw.but(lessons=(lesson.id,)))
    yield Answered(attempt_id=attempt.id, text=lesson.says, finish="complete")
    signal = Signal(name="correction", value=1, supports=True, reason="A fixed reply, word for word.")
    yield Scored(attempt_id=attempt.id, score=judge.score(signal, request, attempt))
