"""Which lessons a question gets: refuse the irrelevant, then rank by relevance, recency and importance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.record import now
from reflexion_ui.memory import relevance
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.usage import Usage
from reflexion_ui.models.sameness import identical

MOST: dict[Reach, int] = {"question": 3, "kind": 2, "always": 5}
CANDIDATES = 30
WORDS = 0.1  # what shared words add to a similarity
ABOVE_CHANCE, LEAST, MOST_NEEDED = 0.225, 0.4, 0.58  # the similarity that puts a question on a lesson's topic
ON_TOPIC, SURELY = 0.5, 0.95  # scores whose relevance is 0.5 and 1
RUNNER_UP = 0.2  # a lesson whose score is this near to a relevant one's comes along
ADVICE_FLOOR = 0.25
RELEVANT, SURE = 0.5, 0.8
MOST_PARTS, PART_WORDS = 8, 20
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


class Candidate(NamedTuple):
    lesson: Lesson
    score: float
    similarity: float
    """Of its question alone."""


def consider(
    index: Callable[[], Index],
    question: str,
    lessons: Sequence[Lesson],
    stored: Mapping[str, Lesson],
    usage: Callable[[], Mapping[str, Usage]],
) -> list[Match]:
    """The best first. The index and the usage are slow to get, so they are asked for only if needed."""
    scored = {lesson.id: 1.0 for lesson in lessons if lesson.reach == "always"}
    if len(scored) < len(lessons):
        parts, wordings = parts_of(question), _wordings(lessons, stored)
        vectors = index().encoder.embed(parts)
        for part, vector in zip(parts, vectors, strict=True) if wordings else ():
            found = candidates(index(), part, vector, wordings)[: 1 if len(parts) > 1 and part != question else None]
            for candidate, chance in zip(found, _relevance(index(), part, vector, found), strict=True):
                scored[candidate.lesson.id] = max(chance, scored.get(candidate.lesson.id, 0))
        scored |= _newer_in_conflict(scored, lessons)
        scored |= _advice(index(), question, vectors[0], [lesson for lesson in lessons if lesson.reach == "kind"])
    known = usage() if scored else {}
    return ranked(
        [
            Match(stored[key], chance, _recency(stored[key]), importance(stored[key], known.get(key, Usage())))
            for key, chance in scored.items()
        ]
    )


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


def fixed_reply(matches: Sequence[Match]) -> Lesson | None:
    """Only if no other fact matches better."""
    best = max((one for one in matches if one.lesson.is_fact), key=lambda one: one.relevance, default=None)
    return best.lesson if best and best.lesson.verbatim and best.relevance >= SURE else None


def parts_of(message: str) -> list[str]:
    """The message, and then each stretch of it that may be a question of its own."""
    if len(values.tokens(message)) <= PART_WORDS / 2:
        return [message]
    parts = []
    for words in map(str.split, values.sentences(message)):
        starts = range(0, max(len(words) - PART_WORDS // 2, 1), PART_WORDS // 2) if len(words) > PART_WORDS else [0]
        parts += [" ".join(words[start : start + PART_WORDS]) for start in starts]
    parts = [part for part in parts if len(values.tokens(part)) > 2]
    likeliest = sorted(parts, key=lambda part: part[-1] not in "?\uff1f")[:MOST_PARTS]
    return list(dict.fromkeys([message, *likeliest]))


def candidates(index: Index, question: str, vector: np.ndarray, wordings: Sequence[Lesson]) -> list[Candidate]:
    """The nearest few, by question and answer. A lesson may come under several wordings, and the nearest counts."""
    texts = [*(lesson.question for lesson in wordings), *(lesson.fact for lesson in wordings)]
    (asks, answers), shared = (one.reshape(2, -1) for one in index.search(question, vector, texts))
    words = WORDS * np.minimum(shared.sum(axis=0), 1)
    ordered = np.argsort(-(asks + answers / 2 + words))[:CANDIDATES]
    rows = [row for row in ordered if not values.ask_about_others(wordings[row].question, question, wordings[row].fact)]
    needed = np.clip(index.by_chance(texts[: len(wordings)]) + ABOVE_CHANCE, LEAST, MOST_NEEDED)
    nearest: dict[str, Candidate] = {}
    found = []
    for row in rows[: 2 * MOST["question"] + 2]:
        lesson = wordings[row]
        own, answer = index.vectors([lesson.question, lesson.fact])
        whole = 2 * own + answer
        similarity = float(index.similarity(own @ vector))
        meaning = max(similarity, index.similarity(whole @ vector / np.linalg.norm(whole)), answers[row])
        score = (
            SURELY + RUNNER_UP
            if identical(lesson.question, question)
            else float(meaning + words[row] - needed + ON_TOPIC)
        )
        found.append(Candidate(lesson, score, similarity))
    for candidate in sorted(found, key=lambda one: (one.score, one.lesson.affirmed_at), reverse=True):
        nearest.setdefault(candidate.lesson.id, candidate)
    return list(nearest.values())[: MOST["question"]]


def importance(lesson: Lesson, usage: Usage) -> float:
    if lesson.pinned:
        return 1.0
    if usage.flagged:
        return 0
    return IMPORTANCE[lesson.origin] + 0.25 * (usage.up - usage.down) / (usage.up + usage.down + 2)


def _relevance(index: Index, question: str, vector: np.ndarray, found: Sequence[Candidate]) -> list[float]:
    """Two gates: the question must be on the lesson's topic, and must not be a near miss."""
    best = max((one.score for one in found), default=0)
    least = best - RUNNER_UP if best >= ON_TOPIC else np.inf
    close = [
        one.lesson
        for one in found
        if one.score >= least and not identical(one.lesson.question, question)
        if relevance.is_close_call(one.lesson.question, question, one.similarity)
    ]
    results = relevance.chances(relevance.features(index, question, vector, close)).tolist() if close else []
    checked = {lesson.id: result for lesson, result in zip(close, results, strict=True)}
    checks = [checked.get(one.lesson.id, 1.0) for one in found]
    on_topic = any(one.score >= ON_TOPIC and check >= RELEVANT for one, check in zip(found, checks, strict=True))
    chances = []
    for one, check in zip(found, checks, strict=True):
        chance = float(np.interp(one.score, [0, ON_TOPIC, SURELY], [0, RELEVANT, 1]))
        if check < RELEVANT or one.score < least or not on_topic:
            chances.append(min(chance, check, RELEVANT - 0.01))
        else:
            chances.append(max(chance, RELEVANT))
    return chances


def _newer_in_conflict(scored: Mapping[str, float], lessons: Sequence[Lesson]) -> dict[str, float]:
    """A recalled lesson brings along a newer one that may go against it, and gives way to that."""
    doubted = {lesson.id: lesson for lesson in lessons if lesson.conflicts}
    raised = {}
    for old in (doubted[key] for key in scored if key in doubted and scored[key] >= RELEVANT):
        for new in filter(None, map(doubted.get, old.conflicts)):
            if new.affirmed_at > old.affirmed_at and not (new.sources[0].imported and old.sources[0].imported):
                raised[new.id] = max(scored[old.id], scored.get(new.id, 0))  # on a tie, recency decides
    return raised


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


def _advice(index: Index, question: str, vector: np.ndarray, advice: Sequence[Lesson]) -> dict[str, float]:
    """Advice applies to questions like the one that it came from, and to the kind that it names."""
    if not advice:
        return {}
    worded = [(one, asked) for one in advice for asked in (_questions(one) if one.step else [one.question])]
    similarity, _ = index.search(question, vector, [f"{lesson.text} {asked}" for lesson, asked in worded])
    chances = np.interp(similarity, [0, ADVICE_FLOOR, 1], [0, RELEVANT, 1])
    best = {worded[row][0].id: float(chances[row]) for row in np.argsort(chances)}
    return dict(sorted(best.items(), key=lambda one: -one[1])[: 2 * MOST["kind"]])


def _recency(lesson: Lesson) -> float:
    return float(0.5 ** (max((now() - lesson.affirmed_at).total_seconds(), 0) / 86400 / HALF_LIFE_DAYS))
