"""Every correction is a regression test: ask again with today's model and memory. Nothing is saved."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_ui.agent import dry_run
from reflexion_ui.agent.evaluators import agreement
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import passages, retrieval
from reflexion_ui.models.sameness import identical

if TYPE_CHECKING:
    from reflexion_ui.system import ReflexionSystem


@dataclass(frozen=True)
class Checked:
    lesson: Lesson
    answer: str
    recalled: bool
    holds: bool


def corrections(system: "ReflexionSystem") -> list[Lesson]:
    return [lesson for lesson in system.lessons() if lesson.origin == "person" and lesson.question]


def check(system: "ReflexionSystem", lesson: Lesson) -> Generator[Checked | None, None, None]:
    """Yields None at every chance to stop, and then the result."""
    memory, options = system.memory, system.options.changed(temperature=0)
    matches = retrieval.chosen(memory.consider(lesson.question)) if options.memory else []
    lessons, answer = [match.lesson for match in matches], ""
    if fixed := retrieval.fixed_reply(matches):
        answer = fixed.text
    else:
        found = passages.relevant(memory, lesson.question)
        given = lessons, (), found, list(passages.overruled(memory, found, lessons))
        for piece in system.engine.do(system.settings.user, dry_run.answering, options, lesson.question, *given):
            answer += piece
            yield None
    recalled = bool({lesson.id, *memory.shared_copies([lesson.id])} & {other.id for other in lessons})
    if lesson.is_fact:
        holds = agreement.verdict(system.engine.sameness(), answer, lesson) == "same"
    else:
        holds = recalled and not identical(answer, lesson.wrong_answer)
    yield Checked(lesson, answer.strip(), recalled, holds)


def check_all(system: "ReflexionSystem") -> Generator[Checked, None, None]:
    system.memory.consolidate()  # a comment that was never read has no claim to look for
    for lesson in corrections(system):
        yield from filter(None, check(system, lesson))
