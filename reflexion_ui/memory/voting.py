"""The nearest wordings vote for their lessons.

The vote is kernel ridge regression, solved anew for each question. So there is nothing to train, and many wordings
that say the same count for little more than one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from reflexion_ui import thresholds
from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.status import other_answers
from reflexion_ui.text import lexical


class Ballot(NamedTuple):
    """A text that speaks for a lesson, or against it."""

    text: str
    lesson: Lesson
    is_question: bool = True
    confirms: bool = True
    given_at: datetime | None = None
    """None for a text that came with the lesson."""


class Box(NamedTuple):
    """One person's ballots, with the index that embeds them. The index is opened only if they vote."""

    open_index: Callable[[], Index]
    ballots: Sequence[Ballot]


class Tally(NamedTuple):
    """How one lesson did in a vote."""

    lesson: Lesson
    vote: float
    similarity: float
    """How near the query is to the nearest text that speaks for the lesson."""
    query: str


def ballots_of(lesson: Lesson, stored: Mapping[str, Lesson], wordings: Mapping[str, Sequence[Wording]]) -> list[Ballot]:
    """A lesson's question, its words and its wordings, and the questions of the lessons that it superseded."""
    ballots = [Ballot(lesson.question, lesson)] if lesson.question else []
    if lesson.reach != "question":
        ballots.append(Ballot(f"{lesson.text} {lesson.question}", lesson, is_question=False))
    elif lesson.says:
        ballots.append(Ballot(lesson.prompt_text, lesson, is_question=False))
    if lesson.id in wordings:
        ballots += ballots_from(wordings[lesson.id], lesson)
    if lesson.other_answers or len(lesson.sources) > 1:
        questions = _taught_for(lesson)
        for old in other_answers(lesson, stored):
            if old.status == "superseded":
                questions |= _taught_for(old) | {one.question for one in wordings.get(old.id, ()) if one.confirms}
        others = sorted(questions - {"", lesson.question})
        ballots += [Ballot(one, lesson) for one in others if not lexical.ask_about_others(lesson.question, one)]
    return ballots


def ballots_from(wordings: Iterable[Wording], lesson: Lesson) -> list[Ballot]:
    return [Ballot(one.question, lesson, confirms=one.confirms, given_at=one.created_at) for one in wordings]


def vote(boxes: Sequence[Box], query: str, vector: np.ndarray, message: str) -> list[Tally]:
    """Lets the lessons compete for a query, which is the message or a part of it. The winner comes first."""
    near = [_nearest(box, query, vector, message) for box in boxes if box.ballots]
    return _pooled(_tallies(near, query, vector))


def vote_apart(boxes: Sequence[Box], message: str, vector: np.ndarray) -> list[Tally]:
    """Holds the same vote for each lesson alone, since several conventions can apply to one request."""
    near = [_nearest(box, message, vector, message) for box in boxes if box.ballots]
    tallies = []
    for key in dict.fromkeys(ballot.lesson.id for box in near for ballot in box.ballots):
        own = [Box(box.open_index, [one for one in box.ballots if one.lesson.id == key]) for box in near]
        tallies += _tallies(own, message, vector)
    return sorted(tallies, key=lambda tally: tally.vote, reverse=True)


def _nearest(box: Box, query: str, vector: np.ndarray, message: str) -> Box:
    """The ballots that take part. A fact about another model number or sum does not."""
    similarities, _ = box.open_index().search(query, vector, [ballot.text for ballot in box.ballots])
    rows = np.argsort(-similarities)[: thresholds.VOTING_NEIGHBOURS]
    near = [box.ballots[row] for row in rows if similarities[row] > 0]
    return Box(
        box.open_index, [one for one in near if one.lesson.reach != "question" or not _about_another(one, message)]
    )


def _about_another(ballot: Ballot, message: str) -> bool:
    return lexical.ask_about_others(ballot.lesson.question, message, also=f"{ballot.lesson.prompt_text} {ballot.text}")


def _tallies(boxes: Sequence[Box], query: str, vector: np.ndarray) -> list[Tally]:
    if not (ballots := [ballot for box in boxes for ballot in box.ballots]):
        return []
    vectors = np.concatenate([box.open_index().vectors([ballot.text for ballot in box.ballots]) for box in boxes])
    index = boxes[0].open_index()
    to_query, among = index.compare(vectors, vector), index.compare(vectors, vectors)
    weights = np.linalg.solve(_kernel(among) + thresholds.VOTE_RIDGE * np.eye(len(ballots)), _kernel(to_query))

    votes: dict[str, float] = defaultdict(float)
    nearest: dict[str, float] = defaultdict(float)
    for ballot, weight, similarity in zip(ballots, weights.tolist(), to_query.tolist(), strict=True):
        if ballot.confirms:
            votes[ballot.lesson.id] += weight
            nearest[ballot.lesson.id] = max(nearest[ballot.lesson.id], similarity)
        else:
            votes[ballot.lesson.id] -= max(weight, 0)
    lessons = {ballot.lesson.id: ballot.lesson for ballot in ballots}
    return [Tally(lesson, votes[key], nearest[key], query) for key, lesson in lessons.items()]


def _pooled(tallies: Sequence[Tally]) -> list[Tally]:
    """Gives the strongest of the lessons with the very same answer the votes of them all, for and against."""
    pools: dict[str, list[Tally]] = defaultdict(list)
    for tally in sorted(tallies, key=lambda one: (one.vote, one.lesson.affirmed_at), reverse=True):
        pools[tally.lesson.says or tally.lesson.id].append(tally)
    pooled = []
    for strongest, *others in pools.values():
        total = strongest.vote + sum(other.vote for other in others)
        pooled.append(strongest._replace(vote=total))
        pooled += [other._replace(vote=min(other.vote, total)) for other in others]
    return sorted(pooled, key=lambda tally: tally.vote, reverse=True)


def _kernel(similarity: np.ndarray) -> np.ndarray:
    return np.exp(thresholds.VOTE_SHARPNESS * (similarity - 1))


def _taught_for(lesson: Lesson) -> set[str]:
    """The questions of its sources, unless the person has since given it another."""
    questions = {source.question for source in lesson.sources}
    return questions if lesson.question in questions else {lesson.question}
