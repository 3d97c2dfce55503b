"""Answers that are neither scored nor saved: for comparisons, re-checks and benchmarks."""

from collections.abc import Generator, Sequence

from reflexion_ui.actors import direct
from reflexion_ui.events import Answered, Working
from reflexion_ui.models import Models
from reflexion_ui.records import Attempt, Lesson, Passage, Turn
from reflexion_ui.request import Exchange, Request
from reflexion_ui.settings import Options


def answering(
    models: Models,
    options: Options,
    question: str,
    lessons: Sequence[Lesson],
    history: Sequence[Exchange] = (),
    passages: Sequence[Passage] = (),
) -> Generator[str, None, None]:
    """The pieces of one answer."""
    turn = Turn(conversation_id="", question=question)
    given = {"lessons": lessons, "history": history, "passages": passages}
    for event in direct.act(models, Request.model_validate({"turn": turn, "options": options, **given}), Attempt()):
        if isinstance(event, Working):
            yield event.text
        elif isinstance(event, Answered) and event.finish == "cut off":
            yield "…"
