"""What a turn's corrections are, which lessons they may amend, and which earlier ones they are like."""

from collections.abc import Sequence

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.turns import Turn
from reflexion_ui.memory import conflicts, retrieval
from reflexion_ui.memory.learning import lessons_in
from reflexion_ui.memory.memory import Memory
from reflexion_ui.text.strings import same_question

MOST_RULES_COMPARED = 5


def standing(memory: Memory, turn: Turn) -> list[Lesson]:
    """This turn's corrections that still stand, in the person's own words, the newest first."""
    rejected = {attempt.id for attempt in turn.attempts if attempt.rejected}
    stored = {source.id: one for one in memory.taught_by(turn) for source in one.sources} if rejected else {}
    found = [
        kept.but(sources=given.sources, wrong_answer=given.wrong_answer)
        for given in lessons_in(turn)
        if given.origin == "person" and given.sources[0].attempt_id in rejected
        if (kept := stored.get(given.sources[0].id, given)).status == "active"
    ]
    return sorted(found, key=lambda lesson: (lesson.affirmed_at, lesson.is_fact), reverse=True)


def may_amend(memory: Memory, turn: Turn, attempt: Attempt, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those of the candidates that a corrected answer was given. Only a sure match is `close` here."""
    given = {lesson.id for lesson in turn.given(attempt)} - _far_rules(memory, turn, attempt)
    question, found = turn.full_question, []
    for candidate in candidates:
        for lesson in (one for one in (candidate.lesson, *candidate.linked) if one.id in given):
            confirmed = candidate.confirmed and lesson.is_fact
            close = confirmed or conflicts.is_same_matter(memory.index(), lesson, question)
            hidden = candidate.hidden_question if lesson is candidate.lesson else ""
            found.append(candidate.but(lesson=lesson, hidden_question=hidden, confirmed=confirmed, close=close))
    return list({one.lesson.id: one for one in found}.values())


def alike(memory: Memory, corrections: Sequence[Lesson]) -> tuple[Lesson, ...]:
    """One of these comments on how to answer, with the most like one that was given for another question."""
    for new in filter(_is_advice, corrections):
        earlier = [
            one
            for one in memory.active()
            if _is_advice(one) and one.id not in new.amends and not same_question(one.question, new.question)
        ]
        if earlier:
            [similarities] = memory.index().similarities([new.says], [one.says for one in earlier])
            if similarities.max() >= retrieval.CLOSE:
                return new, earlier[similarities.argmax()]
    return ()


def _is_advice(lesson: Lesson) -> bool:
    return lesson.origin == "person" and bool(lesson.comment) and lesson.reach in ("kind", "always")


def _far_rules(memory: Memory, turn: Turn, attempt: Attempt) -> set[str]:
    """There may be dozens of rules, and the retry waits while the model is asked about each that may be amended."""
    rules = [one for one in turn.given(attempt) if one.reach in retrieval.FOR_EVERY_QUESTION]
    if len(rules) <= MOST_RULES_COMPARED or not attempt.feedback:
        return set()
    [similarities] = memory.index().similarities([attempt.feedback.words], [one.text for one in rules])
    return {rules[at].id for at in similarities.argsort()[:-MOST_RULES_COMPARED]}
