"""The nearest wordings vote for their lessons.

The vote is kernel ridge regression, solved anew for each question. So there is nothing to train, and many wordings
that say the same count for little more than one.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from reflexion_ui.core.lessons import Lesson, Wording
from reflexion_ui.memory.index import Index
from reflexion_ui.text import lexical

NEIGHBOURS = 48
SHARPNESS = 3.2  # how fast a wording's say falls with its distance
RIDGE = 0.3


class Ballot(NamedTuple):
    """A text that speaks for a lesson, or against it."""

    text: str
    lesson: Lesson
    is_question: bool = True
    confirms: bool = True
    given_at: datetime | None = None
    """None for a text that came with the lesson."""


class Tally(NamedTuple):
    lesson: Lesson
    vote: float
    similarity: float
    """Of the nearest text that speaks for it."""


Box = tuple[Index, Sequence[Ballot]]
"""Ballots, with the index that embeds them. The owner and each visitor have their own."""


def ballots_of(lesson: Lesson, stored: Mapping[str, Lesson], wordings: Mapping[str, Sequence[Wording]]) -> list[Ballot]:
    """It also stands for the questions of the lessons that it superseded."""
    ballots = [Ballot(lesson.question, lesson)] if lesson.question else []
    if lesson.reach == "question" and lesson.says:
        ballots.append(Ballot(lesson.prompt_text, lesson, is_question=False))
    elif lesson.reach != "question":
        ballots.append(Ballot(f"{lesson.text} {lesson.question}", lesson, is_question=False))
    if lesson.id in wordings:
        ballots += given(lesson, wordings[lesson.id])
    if lesson.other_answers or len(lesson.sources) > 1:
        other_answers = [
            stored[key] for key in lesson.other_answers if key in stored and stored[key].status == "superseded"
        ]
        questions = {question for one in (lesson, *other_answers) for question in _taught_for(one)}
        questions |= {
            one.question for other_answer in other_answers for one in wordings.get(other_answer.id, ()) if one.confirms
        }
        others = sorted(questions - {"", lesson.question})
        ballots += [Ballot(one, lesson) for one in others if not lexical.ask_about_others(lesson.question, one)]
    return ballots


def given(lesson: Lesson, wordings: Iterable[Wording]) -> list[Ballot]:
    return [Ballot(one.question, lesson, confirms=one.confirms, given_at=one.created_at) for one in wordings]


def vote(boxes: Sequence[Box], query: str, vector: np.ndarray, message: str) -> list[Tally]:
    """The winner first. `query` is the message, or a part of it. A fact about another model or sum takes no part."""
    return _pooled(_tallies([(index, _nearest(index, own, query, vector, message)) for index, own in boxes], vector))


def vote_apart(boxes: Sequence[Box], message: str, vector: np.ndarray) -> list[Tally]:
    """The same vote, for each lesson on its own merit: several conventions can hold for one request."""
    near = [(index, _nearest(index, own, message, vector, message)) for index, own in boxes]
    tallies = []
    for key in dict.fromkeys(ballot.lesson.id for _, own in near for ballot in own):
        tallies += _tallies([(index, [one for one in own if one.lesson.id == key]) for index, own in near], vector)
    return sorted(tallies, key=lambda tally: tally.vote, reverse=True)


def _tallies(near: Sequence[Box], vector: np.ndarray) -> list[Tally]:
    if not (ballots := [ballot for _, own in near for ballot in own]):
        return []
    vectors = np.concatenate([index.vectors([ballot.text for ballot in own]) for index, own in near])
    similarity = near[0][0].similarity
    # Not `@`: that wakes numpy's own threads, which then spin and halve the speed of torch's.
    to_query = similarity(np.einsum("ij,j->i", vectors, vector))
    among = similarity(np.einsum("ik,jk->ij", vectors, vectors))
    weights = np.linalg.solve(_kernel(among) + RIDGE * np.eye(len(ballots)), _kernel(to_query))

    votes: dict[str, float] = defaultdict(float)
    nearest: dict[str, float] = defaultdict(float)
    for ballot, weight, near_by in zip(ballots, weights.tolist(), to_query.tolist(), strict=True):
        if ballot.confirms:
            votes[ballot.lesson.id] += weight
            nearest[ballot.lesson.id] = max(nearest[ballot.lesson.id], near_by)
        else:
            votes[ballot.lesson.id] -= max(weight, 0)
    lessons = {ballot.lesson.id: ballot.lesson for ballot in ballots}
    return [Tally(lesson, votes[key], nearest[key]) for key, lesson in lessons.items()]


def _nearest(index: Index, ballots: Sequence[Ballot], query: str, vector: np.ndarray, message: str) -> list[Ballot]:
    if not ballots:
        return []
    near = [ballots[row] for row in index.nearest(query, vector, [ballot.text for ballot in ballots], NEIGHBOURS)]
    return [one for one in near if one.lesson.reach != "question" or not _about_another(one, message)]


def _about_another(ballot: Ballot, message: str) -> bool:
    return lexical.ask_about_others(ballot.lesson.question, message, also=f"{ballot.lesson.prompt_text} {ballot.text}")


def _pooled(tallies: Sequence[Tally]) -> list[Tally]:
    """Of the lessons with the very same answer, the strongest gets the votes of all, for and against."""
    pools: dict[str, list[Tally]] = defaultdict(list)
    for tally in sorted(tallies, key=lambda one: (one.vote, one.lesson.affirmed_at), reverse=True):
        pools[tally.lesson.says or tally.lesson.id].append(tally)
    pooled = []
    for strongest, *others in pools.values():
        total = strongest.vote + sum(other.vote for other in others)
        pooled += [strongest._replace(vote=total), *(other._replace(vote=min(other.vote, total)) for other in others)]
    return sorted(pooled, key=lambda tally: tally.vote, reverse=True)


def _kernel(similarity: np.ndarray) -> np.ndarray:
    return np.exp(SHARPNESS * (similarity - 1))


def _taught_for(lesson: Lesson) -> set[str]:
    """The questions of its sources, unless the person has since given it another."""
    questions = {source.question for source in lesson.sources}
    return questions if lesson.question in questions else {lesson.question}
