"""Asks questions again, to see whether each correction still holds, or what a lesson would change. Nothing is saved."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_ui import thresholds
from reflexion_ui.agent import dry_run
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.system import recall
from reflexion_ui.text.strings import question_key

if TYPE_CHECKING:
    from reflexion_ui.system.reflexion_system import ReflexionSystem

RELATED, UNRELATED = 3, 2
LATEST = 100  # past questions that are searched


@dataclass(frozen=True)
class Checked:
    lesson: Lesson
    answer: str
    recalled: bool
    holds: bool


def corrected_lessons(system: "ReflexionSystem") -> list[Lesson]:
    """The lessons that have to hold. Where one was amended, that is only the later word."""
    amended = {key for lesson in system.lessons() for key in lesson.amends}
    return [one for one in system.lessons() if one.origin == "person" and one.question and one.id not in amended]


def check(system: "ReflexionSystem", lesson: Lesson) -> Generator[Checked | None, None, None]:
    """Asks the lesson's question again. Yields None at every chance to stop, and then the result."""
    request = _request(system, lesson.question)
    answer = yield from _answer(system, request)
    recalled = _without(system, lesson, request).lessons != request.lessons
    if lesson.is_fact:
        [holds] = system.engine.do(system.settings.user, dry_run.holding, answer, lesson)
    else:
        holds = recalled and answer != lesson.wrong_answer
    yield Checked(lesson, answer, recalled, holds)


def check_all(system: "ReflexionSystem") -> Generator[Checked, None, None]:
    system.memory.consolidate()  # a comment that was never read has no claim to look for
    for lesson in corrected_lessons(system):
        yield from filter(None, check(system, lesson))


@dataclass(frozen=True)
class Replayed:
    question: str
    related: bool
    recalled: bool
    """If the question would not get the lesson, the two answers are the same."""
    without: str
    with_it: str


def replay(system: "ReflexionSystem", lesson: Lesson) -> Generator[Replayed | None, None, None]:
    """Answers past questions without the lesson and with it. Yields None at every chance to stop."""
    yield None
    for question, related in _questions(system, lesson):
        request = _request(system, question, trying=lesson)
        other_request = _without(system, lesson, request)
        recalled = other_request.lessons != request.lessons
        without = yield from _answer(system, other_request)
        with_it = (yield from _answer(system, request)) if recalled else without
        yield Replayed(question, related, recalled, without, with_it)


def _request(system: "ReflexionSystem", question: str, trying: Lesson | None = None) -> Request:
    """With the lessons and passages that the question would get in a new chat."""
    request = recall.search(system.memory, Request.of(question, system.options.changed(temperature=0)), trying)
    return recall.check(system.engine.runner(system.settings.user), request)


def _without(system: "ReflexionSystem", lesson: Lesson, request: Request) -> Request:
    copies = {lesson.id, *system.memory.shared_copies([lesson.id])}
    return request.but(
        lessons=tuple(one for one in request.lessons if one.id not in copies),
        overruled=tuple(one for one in request.overruled if one.lesson_id not in copies),
        fixed=None if request.fixed and request.fixed.id in copies else request.fixed,
    )


def _answer(system: "ReflexionSystem", request: Request) -> Generator[None, None, str]:
    answer = ""
    for piece in system.engine.do(system.settings.user, dry_run.answering, request):
        answer += piece
        yield None
    return answer.strip()


def _questions(system: "ReflexionSystem", lesson: Lesson) -> list[tuple[str, bool]]:
    """The nearest that were asked, and the farthest. The lesson's own counts as one."""
    turns = sorted(system.store.turns(), key=lambda turn: turn.created_at)
    asked = [turn.full_question for turn in turns if turn.answer and not turn.checks.game][-LATEST:]
    questions = list({question_key(one): one for one in (*asked, lesson.question) if one}.values())
    if not questions:
        return []
    similarities = system.memory.index().similarities(questions, [lesson.question or lesson.text]).ravel().tolist()
    ranked = sorted(zip(similarities, questions, strict=True), reverse=True)
    related = [question for similarity, question in ranked if similarity >= thresholds.NEAR_SIMILARITY][:RELATED]
    unrelated = [question for similarity, question in ranked if similarity < thresholds.NEAR_SIMILARITY][-UNRELATED:]
    return [(question, question in related) for question in (*related, *unrelated)]
