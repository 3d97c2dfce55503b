"""Every correction is a regression test: ask again with today's model and memory. Nothing is saved."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_ui.agent import dry_run, relevance
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import passages
from reflexion_ui.system import recall

if TYPE_CHECKING:
    from reflexion_ui.system import ReflexionSystem


@dataclass(frozen=True)
class Checked:
    lesson: Lesson
    answer: str
    recalled: bool
    holds: bool


def corrections(system: "ReflexionSystem") -> list[Lesson]:
    """Of a lesson that was amended, only the later word has to hold."""
    amended = {key for lesson in system.lessons() for key in lesson.amends}
    return [one for one in system.lessons() if one.origin == "person" and one.question and one.id not in amended]


def check(system: "ReflexionSystem", lesson: Lesson) -> Generator[Checked | None, None, None]:
    """Yields None at every chance to stop, and then the result."""
    memory, do = system.memory, system.engine.runner(system.settings.user)
    candidates = memory.candidates(lesson.question) if system.options.memory else []
    lessons = recall.checked(do, candidates)
    fixed = relevance.fixed_reply([one for one in candidates if one.lesson in lessons])
    answer = fixed.text if fixed else (yield from answering(system, lesson.question, lessons))
    recalled = bool({lesson.id, *memory.shared_copies([lesson.id])} & {other.id for other in lessons})
    if lesson.is_fact:
        (holds,) = do(dry_run.holding, answer, lesson)
    else:
        holds = recalled and answer != lesson.wrong_answer
    yield Checked(lesson, answer, recalled, holds)


def answering(system: "ReflexionSystem", question: str, lessons: Sequence[Lesson]) -> Generator[None, None, str]:
    """The likeliest answer from these lessons and the documents. It yields at every chance to stop."""
    memory, options = system.memory, system.options.changed(temperature=0)
    found = passages.relevant(memory, question)
    nearest = list(passages.nearest_sentences(memory, found, lessons))
    do, answer = system.engine.runner(system.settings.user), ""
    for piece in do(dry_run.answering, options, question, lessons, (), found, nearest):
        answer += piece
        yield None
    return answer.strip()


def check_all(system: "ReflexionSystem") -> Generator[Checked, None, None]:
    system.memory.consolidate()  # a comment that was never read has no claim to look for
    for lesson in corrections(system):
        yield from filter(None, check(system, lesson))
