"""Trying a lesson first: past questions are answered again, without it and with it. Nothing is saved."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.text import question_key
from reflexion_ui.memory import retrieval
from reflexion_ui.system import recall, recheck

if TYPE_CHECKING:
    from reflexion_ui.system import ReflexionSystem

RELATED, UNRELATED = 3, 2
LATEST = 100  # past questions that are searched


@dataclass(frozen=True)
class Replayed:
    question: str
    related: bool
    recalled: bool
    """If the question would not get the lesson, the two answers are the same."""
    without: str
    with_it: str


def replay(system: "ReflexionSystem", lesson: Lesson) -> Generator[Replayed | None, None, None]:
    """Yields None at every chance to stop. The lesson comes in only where recall would bring it, were it in use."""
    memory, do = system.memory, system.engine.runner(system.settings.user)
    own = {lesson.id, *memory.shared_copies([lesson.id])}
    yield None
    for question, related in _questions(system, lesson):
        recalled = recall.checked(do, memory.candidates(question, trying=lesson))
        others = [one for one in recalled if one.id not in own]
        without = yield from recheck.answering(system, question, others)
        with_it = without if others == recalled else (yield from recheck.answering(system, question, recalled))
        yield Replayed(question, related, others != recalled, without, with_it)


def _questions(system: "ReflexionSystem", lesson: Lesson) -> list[tuple[str, bool]]:
    """The nearest that were asked, and the farthest. The lesson's own counts as one."""
    turns = sorted(system.store.turns(), key=lambda turn: turn.created_at)
    asked = [turn.standalone or turn.question for turn in turns if turn.answer and not turn.checks.game][-LATEST:]
    questions = list({question_key(one): one for one in (*asked, lesson.question) if one}.values())
    if not questions:
        return []
    similarities = system.memory.index().similarities(questions, [lesson.question or lesson.text]).ravel().tolist()
    ranked = sorted(zip(similarities, questions, strict=True), reverse=True)
    related = [question for similarity, question in ranked if similarity >= retrieval.NEAR][:RELATED]
    unrelated = [question for similarity, question in ranked if similarity < retrieval.NEAR][-UNRELATED:]
    return [(question, question in related) for question in (*related, *unrelated)]
