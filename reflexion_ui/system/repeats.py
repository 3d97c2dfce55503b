"""The corrections that a person had to give on something that they had taught before."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Turn
from reflexion_ui.core.text import question_key


class Correction(NamedTuple):
    turn: Turn
    words: str
    earlier: Lesson | None
    """The lesson that it repeats, amends, replaces or conflicts with."""
    was_used: bool
    """The corrected answer had been given that lesson."""


def corrections(turns: Sequence[Turn], lessons: Mapping[str, Lesson]) -> list[Correction]:
    """All that were given in these turns, the newest first."""
    found = _corrections({turn.id: turn for turn in turns}, lessons)
    return sorted(found, key=lambda one: one.turn.created_at, reverse=True)


def _corrections(turns: Mapping[str, Turn], lessons: Mapping[str, Lesson]) -> Iterator[Correction]:
    taught = [one for one in lessons.values() if one.origin == "person" and one.sources and one.says]
    same_words = defaultdict(list)
    for lesson in taught:
        same_words[question_key(lesson.says)].append(lesson)
    for lesson in taught:
        linked = [lessons[key] for key in (*lesson.amends, *lesson.rivals, *lesson.conflicts) if key in lessons]
        for source in lesson.sources:
            turn = turns.get(source.turn_id or "")
            if not (turn and (attempt := turn.attempt(source.attempt_id)) and attempt.rejected):
                continue
            before = (
                one
                for one in (*linked, *same_words[question_key(lesson.says)])
                if one.origin == "person" and any(other.at < attempt.created_at for other in one.sources)
                if one.sources[0].turn_id != turn.id
            )
            earlier = next(before, None)
            was_used = bool(earlier and attempt.saw and earlier.id in attempt.saw.lessons)
            yield Correction(turn, source.text, earlier, was_used)
