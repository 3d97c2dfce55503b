"""Answers that are neither scored nor saved: for comparisons, re-checks and benchmarks."""

from collections.abc import Generator, Sequence

from reflexion_ui.agent import relevance
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.events import Answered, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Attempt, Exchange, Turn
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.models import Models


def answering(
    models: Models,
    options: Options,
    question: str,
    lessons: Sequence[Lesson],
    history: Sequence[Exchange] = (),
    passages: Sequence[Passage] = (),
    nearest: Sequence[Overruled] = (),
) -> Generator[str, None, None]:
    """The pieces of one answer. `nearest` are the passages' sentences that the lessons may overrule."""
    overruled = relevance.overruled_by(models.judge, lessons, nearest)
    turn = Turn(conversation_id="", question=question)
    given = {"lessons": lessons, "history": history, "passages": passages, "overruled": overruled}
    for event in direct.act(models, Request.model_validate({"turn": turn, "options": options, **given}), Attempt()):
        if isinstance(event, Working):
            yield event.text
        elif isinstance(event, Answered) and event.finish == "cut off":
            yield "…"


def holding(models: Models, answer: str, lesson: Lesson) -> Generator[bool, None, None]:
    """Whether the answer agrees with the lesson, as a task for the models."""
    yield bool(agreement.agrees(models.judge, answer, lesson))
