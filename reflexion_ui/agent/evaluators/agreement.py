"""Holds an answer to what the person has taught."""

from reflexion_ui.agent import verdicts
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model
from reflexion_ui.text import lexical


def agrees(model: Model, answer: str, lesson: Lesson) -> bool | None:
    """Whether the answer agrees with a fact; None if that cannot be told. Advice has nothing to look for."""
    return says_the_same(model, lesson.question, lesson.prompt_text, answer) if lesson.is_fact else None


def says_the_same(model: Model, question: str, right: str, answer: str) -> bool | None:
    """Where the model cannot tell, it is enough to have all the words and figures that the right answer adds."""
    if answer.strip() == right.strip():
        return True
    if (verdict := verdicts.agrees(model, question, right, answer)) is not None:
        return verdict
    wanted = lexical.long_terms(right) - lexical.long_terms(question)
    return True if wanted and wanted <= lexical.search_terms(answer) else None


def is_on_the_point(model: Model, text: str, lesson: Lesson) -> bool:
    """A text that does not agree with a lesson goes against it only if it answers the lesson's question."""
    return verdicts.answers(model, "", text, lesson.question) is not False


def newest_correction(request: Request) -> Lesson | None:
    """The newest of this turn's corrections that states a fact."""
    return next((lesson for lesson in request.corrections if lesson.is_fact), None)


def follows(model: Model, answer: str, request: Request) -> bool:
    """Whether the answer follows this turn's newest correction, or else a lesson that answers the question."""
    held_to = [newest_correction(request)] if request.corrections else request.answering_facts
    return any(lesson and agrees(model, answer, lesson) for lesson in held_to)
