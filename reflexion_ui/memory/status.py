"""Works out a lesson's status from its sources and from the other lessons."""

from collections.abc import Mapping
from datetime import datetime

from reflexion_ui.core.lessons import Lesson, Status


def status_of(lesson: Lesson, lessons: Mapping[str, Lesson]) -> Status:
    if lesson.status_override:
        return lesson.status_override
    if not lesson.sources:
        return "retired"
    for key, fingerprint in lesson.sums_up.items():
        if not supports_insight(lessons.get(key)) or lessons[key].fingerprint != fingerprint:
            return "stale"
    if not _in_force(lesson):
        return "provisional"
    if any(_in_force(other) and precedence(other) > precedence(lesson) for other in other_answers(lesson, lessons)):
        return "superseded"
    return "active"


def other_answers(lesson: Lesson, lessons: Mapping[str, Lesson]) -> list[Lesson]:
    """The lessons that answer the same question differently, as far as they are among these."""
    return [lessons[key] for key in lesson.other_answers if key in lessons]


def precedence(lesson: Lesson) -> tuple[bool, datetime]:
    """Of two answers to one question, a person's wins, and then the later."""
    return lesson.origin == "person", lesson.affirmed_at


def supports_insight(lesson: Lesson | None) -> bool:
    return lesson is not None and lesson.status in ("active", "provisional")


def _in_force(lesson: Lesson) -> bool:
    return not lesson.status_override and any(source.confirmed for source in lesson.sources)
