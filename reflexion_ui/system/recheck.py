"""Every correction is a regression test: ask again with today's model and memory. Nothing is saved."""

from collections.abc import Generator
from dataclasses import dataclass

from reflexion_ui import trial
from reflexion_ui.evaluators import agreement
from reflexion_ui.records import Lesson
from reflexion_ui.workspace import Workspace


@dataclass(frozen=True)
class Checked:
    lesson: Lesson
    answer: str
    recalled: bool
    holds: bool


def corrections(system: Workspace) -> list[Lesson]:
    return [lesson for lesson in system.lessons() if lesson.origin == "person" and lesson.question]


def check(system: Workspace, lesson: Lesson) -> Generator[Checked | None, None, None]:
    """Yields None at every chance to stop, and then the result."""
    lessons = system.recall(lesson.question)
    answer = ""
    for piece in system.do(trial.answering, system.options.changed(temperature=0), lesson.question, lessons):
        answer += piece
        yield None
    recalled = lesson.id in {other.id for other in lessons}
    # Advice, and a comment such as "that's wrong", name nothing to look for in the answer.
    if lesson.reach == "question" and agreement.claim(lesson):
        holds = agreement.agrees(answer, lesson)
    else:
        holds = recalled and answer.strip() != lesson.wrong_answer
    yield Checked(lesson, answer.strip(), recalled, holds)
