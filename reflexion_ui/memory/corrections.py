"""What a turn's corrections are, which lessons they may amend, and which earlier ones they are like."""

from collections.abc import Sequence

from reflexion_ui import thresholds
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.turns import Turn
from reflexion_ui.memory import conflicts, retrieval
from reflexion_ui.memory.learning import lessons_in
from reflexion_ui.memory.memory import Memory
from reflexion_ui.text.strings import same_question

MOST_RULES_COMPARED = 5


def standing(memory: Memory, turn: Turn) -> list[Lesson]:
    """This turn's corrections that still stand, as the person has since edited them, the newest first."""
    if not (rejected := {attempt.id for attempt in turn.attempts if attempt.rejected}):
        return []
    stored = {source.id: one for one in memory.taught_by(turn) for source in one.sources}
    found = []
    for given in lessons_in(turn):
        [source] = given.sources
        current = stored.get(source.id, given)
        if given.origin == "person" and source.attempt_id in rejected and current.status == "active":
            found.append(current.but(sources=given.sources, wrong_answer=given.wrong_answer))
    return sorted(found, key=lambda lesson: (lesson.affirmed_at, lesson.is_fact), reverse=True)


def may_amend(memory: Memory, turn: Turn, attempt: Attempt, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those of the candidates that a corrected answer was given. Only a sure match is `close` here."""
    given = {lesson.id for lesson in turn.given(attempt)} - _far_rules(memory, turn, attempt)
    found = {}
    for candidate in candidates:
        for lesson in (one for one in (candidate.lesson, *candidate.linked) if one.id in given):
            confirmed = candidate.confirmed and lesson.is_fact
            close = confirmed or conflicts.is_same_matter(memory.index(), lesson, turn.full_question)
            hidden = candidate.hidden_question if lesson is candidate.lesson else ""
            found[lesson.id] = candidate.but(lesson=lesson, hidden_question=hidden, confirmed=confirmed, close=close)
    return list(found.values())


def alike(memory: Memory, corrections: Sequence[Lesson]) -> tuple[Lesson, ...]:
    """A correction on how to answer, paired with a like one that was given for another question; or nothing."""
    for new in filter(_is_advice, corrections):
        earlier = [
            one
            for one in memory.active()
            if _is_advice(one) and one.id not in new.amends and not same_question(one.question, new.question)
        ]
        if earlier:
            [similarities] = memory.index().similarities([new.says], [one.says for one in earlier])
            if similarities.max() >= thresholds.ALIKE_ADVICE_SIMILARITY:
                return new, earlier[similarities.argmax()]
    return ()


def _is_advice(lesson: Lesson) -> bool:
    return lesson.origin == "person" and bool(lesson.comment) and lesson.reach in ("kind", "always")


def _far_rules(memory: Memory, turn: Turn, attempt: Attempt) -> set[str]:
    """The ids of all but the rules nearest to the correction. The retry waits while the model is asked about each."""
    rules = [one for one in turn.given(attempt) if one.reach in retrieval.FOR_EVERY_QUESTION]
    if len(rules) <= MOST_RULES_COMPARED or not attempt.feedback:
        return set()
    [similarities] = memory.index().similarities([attempt.feedback.words], [one.text for one in rules])
    return {rules[at].id for at in similarities.argsort()[:-MOST_RULES_COMPARED]}
