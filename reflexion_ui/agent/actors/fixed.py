"""Gives a lesson that is marked "reply with exactly this". No model takes part."""

from reflexion_ui.agent.evaluators import judge
from reflexion_ui.core.events import Answered, Events, Prompted, Scored
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Attempt
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal


def reply(lesson: Lesson, request: Request, attempt: Attempt) -> Events:
    if attempt.saw:
        yield Prompted(attempt_id=attempt.id, saw=attempt.saw.but(lessons=(lesson.id,)))
    yield Answered(attempt_id=attempt.id, text=lesson.says, finish="complete")
    evidence = [Signal(name="correction", value=1, supports=True, reason="A fixed reply, word for word.")]
    yield Scored(attempt_id=attempt.id, score=judge.score(evidence, request))
