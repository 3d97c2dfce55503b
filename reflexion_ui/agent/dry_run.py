"""Answers that are neither scored nor saved: for comparisons, re-checks, benchmarks and a client's own chores."""

from collections.abc import Generator

from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.agent.runner import Runner
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Answered, Events, Final, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.models import Models


def answering(models: Models, request: Request) -> Generator[str, None, None]:
    """The pieces of one answer, from the request's lessons as they stand."""
    if request.fixed:
        yield request.fixed.says
        return
    for event in direct.act(models, request, Attempt()):
        if isinstance(event, Working):
            yield event.text
        elif isinstance(event, Answered) and event.finish == "cut off":
            yield "…"


def plain_attempt(models: Models, request: Request) -> Events:
    """One attempt, with its cost, which nothing will replace."""
    yield Final()
    yield from Runner(models, request).start(None, direct.act)


def holding(models: Models, answer: str, lesson: Lesson) -> Generator[bool, None, None]:
    """Whether the answer agrees with the lesson, as a task for the models."""
    yield bool(agreement.agrees(models.judge, answer, lesson))
