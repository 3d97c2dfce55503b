"""Which lessons a question gets: refuse the irrelevant, then rank by relevance, recency and importance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reflexion_ui.memory.evidence import Evidence
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.relevance import plainly_other, relevance
from reflexion_ui.records import Lesson, Reach, now

MOST: dict[Reach, int] = {"question": 3, "kind": 2, "always": 5}
CANDIDATE_FLOOR = 0.3
ADVICE_FLOOR = 0.25
RELEVANT = 0.5
HALF_LIFE_DAYS = 30
IMPORTANCE = {"person": 0.7, "insight": 0.5, "approval": 0.4, "model": 0.3}


@dataclass(frozen=True)
class Match:
    """A lesson that was considered, with each part of its rank, from 0 to 1."""

    lesson: Lesson
    relevance: float
    recency: float
    importance: float

    @property
    def rank(self) -> float:
        return 0.5 * self.relevance + 0.1 * self.recency + 0.4 * self.importance

    @property
    def relevant(self) -> bool:
        return self.relevance >= RELEVANT


def consider(
    index: Callable[[], Index],
    question: str,
    lessons: Sequence[Lesson],
    stored: Mapping[str, Lesson],
    evidence: Callable[[], Mapping[str, Evidence]],
) -> list[Match]:
    """The best first. The index and the evidence are slow to get, so they are asked for only if needed."""
    scored = [(lesson, 1.0) for lesson in lessons if lesson.reach == "always"]
    if len(scored) < len(lessons):
        vector = index().encoder.embed([question])[0]
        facts = candidates(index(), question, vector, _wordings(lessons, stored))
        chances = relevance(index(), question, vector, facts)
        scored += [(stored[fact.id], max(chance)) for fact, chance in zip(facts, chances, strict=True)]
        scored += _advice(index(), question, vector, [lesson for lesson in lessons if lesson.reach == "kind"])
    known = evidence() if scored else {}
    matches = [
        Match(lesson, chance, _recency(lesson), importance(lesson, known.get(lesson.id, Evidence())))
        for lesson, chance in scored
    ]
    return ranked(matches)


def ranked(matches: Sequence[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (match.relevant, match.rank), reverse=True)


def chosen(matches: Sequence[Match]) -> list[Match]:
    room = dict(MOST)
    picked = []
    for match in matches:
        if match.relevant and room[match.lesson.reach]:
            room[match.lesson.reach] -= 1
            picked.append(match)
    return picked


def candidates(index: Index, question: str, vector: np.ndarray, wordings: Sequence[Lesson]) -> list[Lesson]:
    """A lesson may come under several wordings. The nearest one stands for it."""
    similarity, shared = index.search(question, vector, [lesson.question for lesson in wordings])
    promise = np.where(similarity >= CANDIDATE_FLOOR, similarity + shared / 2, -1)
    nearest: dict[str, Lesson] = {}
    for row in np.argsort(-promise)[:50]:
        if promise[row] > 0 and len(nearest) < MOST["question"] and not plainly_other(wordings[row], question):
            nearest.setdefault(wordings[row].id, wordings[row])
    return list(nearest.values())


def importance(lesson: Lesson, evidence: Evidence) -> float:
    if lesson.pinned:
        return 1.0
    if evidence.flagged:
        return 0
    return IMPORTANCE[lesson.origin] + 0.25 * (evidence.up - evidence.down) / (evidence.up + evidence.down + 2)


def _wordings(lessons: Sequence[Lesson], stored: Mapping[str, Lesson]) -> list[Lesson]:
    """A fact also answers the questions of those that were merged into it, and of those that it superseded."""
    facts = [lesson for lesson in lessons if lesson.reach == "question"]
    for fact in [fact for fact in facts if fact.rivals or len(fact.sources) > 1]:
        rivals = [stored[key] for key in fact.rivals or () if key in stored]
        others = {question for one in (fact, *rivals) for question in _questions(one)} - {"", fact.question}
        facts += [fact.but(question=other) for other in sorted(others)]
    return facts


def _questions(lesson: Lesson) -> set[str]:
    """Those that it was taught for, unless the person has since given it another."""
    taught_for = {source.question for source in lesson.sources}
    return taught_for if lesson.question in taught_for else {lesson.question}


def _advice(index: Index, question: str, vector: np.ndarray, advice: Sequence[Lesson]) -> list[tuple[Lesson, float]]:
    """Advice applies to questions like the one that it came from, and to the kind that it names."""
    similarity, _ = index.search(question, vector, [f"{lesson.text} {lesson.question}" for lesson in advice])
    chances = np.interp(similarity, [0, ADVICE_FLOOR, 1], [0, RELEVANT, 1])
    return [(advice[row], float(chances[row])) for row in np.argsort(-chances)[: 2 * MOST["kind"]]]


def _recency(lesson: Lesson) -> float:
    return float(0.5 ** (max((now() - lesson.affirmed_at).total_seconds(), 0) / 86400 / HALF_LIFE_DAYS))
