"""Which lessons a question may get: those that the vote finds, ranked by relevance, recency and importance."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from reflexion_ui.core.lessons import Candidate, Lesson, Reach
from reflexion_ui.core.record import now
from reflexion_ui.memory import voting
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.usage import Usage
from reflexion_ui.memory.voting import Ballot, Tally
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import question_key, same_question

MOST: dict[Reach, int] = {"question": 3, "kind": 3, "example": 2}
"""So many go on to the check. Only the prompt's room limits rules and facts about the person."""
# A lesson is a clear miss under the first three. All were set on the tuning rows that docs/measurements.md names.
LEAST_VOTE = 0.05
NEAR = 0.34  # the similarity of its nearest wording
LOOSELY_NEAR = 0.2  # the same for the strongest convention, since requests of one kind may share no word
CLOSE = 0.5  # where no model can check them, the facts stand if one of them is this near
SURE = 0.7  # and from here on, a fixed reply is given word for word
FOR_EVERY_QUESTION: tuple[Reach, ...] = ("always", "person")
MOST_PARTS, PART_WORDS = 8, 20
HALF_LIFE_DAYS = 30
IMPORTANCE = {"person": 0.7, "proposal": 0.7, "insight": 0.5, "approval": 0.4, "model": 0.3}

BallotSet = tuple[Callable[[], Index], Sequence[Ballot]]
"""One person's ballots. Their index is slow to open, so it is asked for only if there is something to vote on."""


@dataclass(frozen=True)
class Find:
    tally: Tally
    part: str
    """The message, or the part of it that gave this vote."""
    confirmed: bool = False

    @property
    def lesson(self) -> Lesson:
        return self.tally.lesson

    @property
    def relevant(self) -> bool:
        if self.lesson.reach == "person":  # an embedder does not see that an allergy bears on a menu
            return self.tally.vote > -LEAST_VOTE
        floor = LOOSELY_NEAR if self.lesson.reach == "kind" else NEAR
        return self.tally.vote >= LEAST_VOTE and self.tally.similarity >= floor


@dataclass(frozen=True)
class Match:
    """A lesson that was considered, with each part of its rank, from 0 to 1."""

    candidate: Candidate
    relevant: bool
    vote: float
    relevance: float
    """Its vote, against the winner's."""
    recency: float
    importance: float

    @property
    def lesson(self) -> Lesson:
        return self.candidate.lesson

    @property
    def rank(self) -> float:
        return 0.5 * self.relevance + 0.1 * self.recency + 0.4 * self.importance


def consider(
    message: str,
    lessons: Mapping[str, Lesson],
    ballot_sets: Sequence[BallotSet],
    usage: Callable[[], Mapping[str, Usage]],
) -> list[Match]:
    """The best first. What the person has said of this very question needs no vote, and outranks it."""
    decided = _decided(message, ballot_sets)
    open_to = {key: _as_asked(lesson, message) for key, lesson in lessons.items() if decided.get(key, True)}
    finds = {
        lesson.id: Find(Tally(lesson, vote=1, similarity=1), message, confirmed=True)
        for lesson in open_to.values()
        if lesson.reach == "always" or lesson.id in decided
    }
    for find in _voted_for(message, ballot_sets):
        if find.lesson.id in open_to:
            finds.setdefault(find.lesson.id, find)
    for lesson in (one for one in open_to.values() if one.reach == "person"):
        finds.setdefault(lesson.id, Find(Tally(lesson, vote=0, similarity=0), message))
    if not finds:
        return []

    known, amendments, relevances = usage(), _amendments(open_to), _relevances(finds)
    matches = [
        Match(
            candidate=_candidate(message, find, finds.values(), _linked(find.lesson, open_to, amendments)),
            relevant=_is_relevant(find, finds.values()),
            vote=find.tally.vote,
            relevance=relevances[key],
            recency=_recency(find.lesson),
            importance=importance(find.lesson, known.get(key, Usage())),
        )
        for key, find in finds.items()
    ]
    return sorted(matches, key=lambda match: (match.relevant, match.rank), reverse=True)


def shortlist(matches: Sequence[Match]) -> list[Candidate]:
    """The few that go on to the check. A rule that was given twice comes once."""
    chosen: dict[Reach, dict[str, Candidate]] = defaultdict(dict)
    for match in (match for match in matches if match.relevant):
        lesson, own = match.lesson, chosen[match.lesson.reach]
        if lesson.reach in FOR_EVERY_QUESTION or len(own) < MOST[lesson.reach]:
            own.setdefault(lesson.id if lesson.reach == "question" else lesson.text, match.candidate)
    listed = {candidate.lesson.id for own in chosen.values() for candidate in own.values()}
    return [match.candidate for match in matches if match.lesson.id in listed]


def parts_of(message: str) -> list[str]:
    """The message, and then each stretch of it that may be a question of its own."""
    parts = []
    for words in map(str.split, lexical.sentences(message)):
        starts = range(0, max(len(words) - PART_WORDS // 2, 1), PART_WORDS // 2) if len(words) > PART_WORDS else [0]
        parts += [" ".join(words[start : start + PART_WORDS]) for start in starts]
    parts = [part for part in parts if len(lexical.tokens(part)) > 2]
    likeliest = sorted(parts, key=lambda part: part[-1] not in "?\uff1f")[:MOST_PARTS]
    return list(dict.fromkeys([message, *likeliest]))


def importance(lesson: Lesson, usage: Usage) -> float:
    if lesson.pinned:
        return 1.0
    if usage.flagged:
        return 0
    return IMPORTANCE[lesson.origin] + 0.25 * (usage.up - usage.down) / (usage.up + usage.down + 2)


def _as_asked(lesson: Lesson, message: str) -> Lesson:
    """For its own request, an example is the answer. As an earlier turn, it would prompt the model to write another."""
    is_the_answer = lesson.reach == "example" and same_question(lesson.question, message)
    return lesson.but(reach="question") if is_the_answer else lesson


def _decided(message: str, ballot_sets: Sequence[BallotSet]) -> dict[str, bool]:
    """For each lesson that has this very question among its wordings, whether the latest of them confirms it."""
    key = question_key(message)
    same = [one for _, ballots in ballot_sets for one in ballots if one.is_question and question_key(one.text) == key]
    same.sort(key=lambda ballot: ballot.given_at or ballot.lesson.affirmed_at)
    return {ballot.lesson.id: ballot.confirms for ballot in same}


def _voted_for(message: str, ballot_sets: Sequence[BallotSet]) -> list[Find]:
    """The strongest first. Only facts compete with each other."""
    boxes: dict[Reach, list[voting.Box]] = {
        reach: [
            (index(), own) for index, ballots in ballot_sets if (own := [b for b in ballots if b.lesson.reach == reach])
        ]
        for reach in get_args(Reach)
        if reach != "always"
    }
    if not (indexes := [index for own in boxes.values() for index, _ in own]):
        return []
    facts = boxes.pop("question")
    _, *parts = queries = parts_of(message) if facts else [message]
    whole, *vectors = indexes[0].query_vectors(queries)
    tallies = voting.vote(facts, message, whole, message)[: 2 * MOST["question"]]
    tallies += voting.vote_apart(boxes.pop("person"), message, whole)
    for reach, others in boxes.items():
        tallies += voting.vote_apart(others, message, whole)[: 2 * MOST[reach]]
    finds = [Find(tally, message) for tally in tallies]
    for part, vector in zip(parts, vectors, strict=True):
        finds += [Find(tally, part) for tally in voting.vote(facts, part, vector, message)[:1]]
    return sorted(finds, key=lambda find: (find.relevant, find.tally.vote), reverse=True)


def _relevances(finds: Mapping[str, Find]) -> dict[str, float]:
    """Two lessons that are listed as in conflict share the higher vote, so that recency decides between them."""
    best: dict[Reach, float] = defaultdict(lambda: LEAST_VOTE)
    for find in finds.values():
        best[find.lesson.reach] = max(best[find.lesson.reach], find.tally.vote)
    relevances = {}
    for key, find in finds.items():
        votes = [finds[one].tally.vote for one in (key, *find.lesson.conflicts) if one in finds]
        relevances[key] = max(0, *votes) / best[find.lesson.reach]
    return relevances


def _candidate(message: str, find: Find, finds: Collection[Find], linked: tuple[Lesson, ...]) -> Candidate:
    return Candidate(
        lesson=find.lesson,
        asked=find.part,
        within="" if find.part == message else message,
        confirmed=find.confirmed,
        close=_is_close(find, finds),
        similarity=find.tally.similarity,
        runner_up=_is_runner_up(find, finds),
        fixed=find.lesson.verbatim and _asks_only_this(message, find.tally),
        linked=linked,
    )


def _is_runner_up(find: Find, finds: Collection[Find]) -> bool:
    conventions = [one for one in finds if one.lesson.reach == "kind" and one.relevant]
    return find in conventions and find != max(conventions, key=lambda one: one.tally.vote)


def _is_relevant(find: Find, finds: Collection[Find]) -> bool:
    return find.tally.similarity >= NEAR if _is_runner_up(find, finds) else find.relevant


def _is_close(find: Find, finds: Collection[Find]) -> bool:
    """Beside a fact that the person confirmed for this question, only one with a listed conflict can be."""
    if find.lesson.reach == "person":
        return True  # to miss an allergy is the worse error
    if find.lesson.reach != "question":
        return find.tally.similarity >= (CLOSE if _is_runner_up(find, finds) else NEAR)
    facts = [one for one in finds if one.lesson.reach == "question" and one.relevant]
    if any(one.confirmed and one.lesson.is_fact for one in facts) and not find.lesson.conflicts:
        return False
    return any(one.part == find.part and one.tally.similarity >= CLOSE for one in facts)


def _asks_only_this(message: str, tally: Tally) -> bool:
    """A message that is much longer than the lesson's question, or has more sentences, may ask something else too."""
    own = tally.lesson.question
    no_longer = 2 * len(lexical.tokens(message)) <= 3 * len(lexical.tokens(own))
    return tally.similarity >= SURE and no_longer and len(lexical.sentences(message)) <= len(lexical.sentences(own))


def _amendments(lessons: Mapping[str, Lesson]) -> dict[str, list[Lesson]]:
    """By the id of the lesson that they amend."""
    found = defaultdict(list)
    for lesson in lessons.values():
        for key in lesson.amends:
            found[key].append(lesson)
    return found


def _linked(
    lesson: Lesson, lessons: Mapping[str, Lesson], amendments: Mapping[str, Sequence[Lesson]]
) -> tuple[Lesson, ...]:
    """They take its reach. What one for every question amends does not come along, or it would reach them too."""

    def next_to(one: Lesson) -> Iterator[Lesson]:
        yield from amendments.get(one.id, ())
        if lesson.reach not in FOR_EVERY_QUESTION:
            yield from (lessons[key] for key in one.amends if key in lessons)

    if lesson.reach == "example":  # a comment is no answer to imitate
        return ()
    found = [lesson]
    for one in found:  # it grows as it is walked
        found += [other for other in next_to(one) if other not in found]
    return tuple(one if lesson.reach == "question" else one.but(reach=lesson.reach) for one in found[1:])


def _recency(lesson: Lesson) -> float:
    return float(0.5 ** (max((now() - lesson.affirmed_at).total_seconds(), 0) / 86400 / HALF_LIFE_DAYS))
