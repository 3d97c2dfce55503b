"""Which lessons a question may get: those that the vote finds, ranked by relevance, recency and importance."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from reflexion_ui import thresholds
from reflexion_ui.core.lessons import Candidate, Lesson, Reach
from reflexion_ui.core.record import now
from reflexion_ui.memory import voting
from reflexion_ui.memory.usage import Usage
from reflexion_ui.memory.voting import Box, Tally
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import question_key, same_question

MOST_CHECKED: dict[Reach, int] = {"question": 3, "kind": 3, "example": 2}
FOR_EVERY_QUESTION: tuple[Reach, ...] = ("always", "person")
"""Only the room in the prompt limits these."""
MOST_PARTS, PART_WORDS = 8, 20


class Match(NamedTuple):
    """A lesson that was considered for a question."""

    candidate: Candidate
    relevant: bool
    """False for a clear miss."""
    vote: float
    rank: float

    @property
    def lesson(self) -> Lesson:
        return self.candidate.lesson


def consider(
    message: str, lessons: Mapping[str, Lesson], boxes: Sequence[Box], usage: Callable[[], Mapping[str, Usage]]
) -> list[Match]:
    """Ranks the lessons, the best first. What the person has said of this very question needs no vote."""
    decided = _decided(message, boxes)
    allowed = {key: _as_asked(lesson, message) for key, lesson in lessons.items() if decided.get(key, True)}
    confirmed = [key for key, lesson in allowed.items() if lesson.reach == "always" or key in decided]
    tallies = {key: Tally(allowed[key], vote=1, similarity=1, query=message) for key in confirmed}
    for tally in _vote(message, boxes):
        if tally.lesson.id in allowed:
            tallies.setdefault(tally.lesson.id, tally)
    for key, lesson in allowed.items():
        if lesson.reach == "person":
            tallies.setdefault(key, Tally(lesson, vote=0, similarity=0, query=message))
    if not tallies:
        return []

    counts, amendments, relevances = usage(), _amendments(allowed), _relevances(tallies)
    runners_up = _runners_up(tallies.values())
    close = _close(tallies, confirmed, runners_up)
    matches = []
    for key, tally in tallies.items():
        candidate = Candidate(
            lesson=tally.lesson,
            asked=tally.query,
            within="" if tally.query == message else message,
            confirmed=key in confirmed,
            close=key in close,
            similarity=tally.similarity,
            runner_up=key in runners_up,
            fixed=tally.lesson.verbatim and _asks_only_this(message, tally),
            linked=_linked(tally.lesson, allowed, amendments),
        )
        relevant = tally.similarity >= thresholds.NEAR_SIMILARITY if candidate.runner_up else _is_relevant(tally)
        rank = _rank(tally.lesson, relevances[key], counts.get(key, Usage()))
        matches.append(Match(candidate, relevant, tally.vote, rank))
    return sorted(matches, key=lambda match: (match.relevant, match.rank), reverse=True)


def shortlist(matches: Sequence[Match]) -> list[Candidate]:
    """The few that go on to the chat model's check. A rule that was given twice comes once."""
    seen: dict[Reach, set[str]] = defaultdict(set)
    chosen = []
    for match in matches:
        reach = match.lesson.reach
        key = match.lesson.id if reach == "question" else match.lesson.text
        has_room = reach in FOR_EVERY_QUESTION or len(seen[reach]) < MOST_CHECKED[reach]
        if match.relevant and has_room and key not in seen[reach]:
            seen[reach].add(key)
            chosen.append(match.candidate)
    return chosen


def parts_of(message: str) -> list[str]:
    """The message, and then each stretch of it that may be a question of its own."""
    parts = [part for sentence in lexical.sentences(message) for part in _windows(sentence.split())]
    parts = [part for part in parts if len(lexical.tokens(part)) > 2]
    questions_first = sorted(parts, key=lambda part: not part.endswith(("?", "\N{FULLWIDTH QUESTION MARK}")))
    return list(dict.fromkeys([message, *questions_first[:MOST_PARTS]]))


def importance(lesson: Lesson, usage: Usage) -> float:
    if lesson.pinned:
        return 1.0
    if usage.flagged:
        return 0
    balance = (usage.up - usage.down) / (usage.up + usage.down + 2)
    return thresholds.IMPORTANCE_BY_ORIGIN[lesson.origin] + thresholds.IMPORTANCE_OF_VOTES * balance


def _windows(words: Sequence[str]) -> list[str]:
    """A long sentence is cut into stretches that overlap by half."""
    step = PART_WORDS // 2
    return [" ".join(words[start : start + PART_WORDS]) for start in range(0, max(len(words) - step, 1), step)]


def _decided(message: str, boxes: Sequence[Box]) -> dict[str, bool]:
    """For each lesson that has this very question among its wordings, whether the latest of them confirms it."""
    key = question_key(message)
    same = [one for box in boxes for one in box.ballots if one.is_question and question_key(one.text) == key]
    same.sort(key=lambda ballot: ballot.given_at or ballot.lesson.affirmed_at)
    return {ballot.lesson.id: ballot.confirms for ballot in same}


def _as_asked(lesson: Lesson, message: str) -> Lesson:
    """For its own request, an example is the answer. As an earlier turn, it would prompt the model to write another."""
    is_the_answer = lesson.reach == "example" and same_question(lesson.question, message)
    return lesson.but(reach="question") if is_the_answer else lesson


def _vote(message: str, boxes: Sequence[Box]) -> list[Tally]:
    """Holds a vote for each reach, and returns the strongest first. Facts also get one for each part of the message."""
    facts, conventions, personal, examples = (
        _with_reach(boxes, reach) for reach in ("question", "kind", "person", "example")
    )
    if not (in_use := [*facts, *conventions, *personal, *examples]):
        return []
    queries = parts_of(message) if facts else [message]
    whole, *vectors = in_use[0].open_index().query_vectors(queries)
    # Twice as many as are checked, since the rank may put them in another order.
    tallies = voting.vote(facts, message, whole, message)[: 2 * MOST_CHECKED["question"]]
    tallies += voting.vote_apart(personal, message, whole)
    tallies += voting.vote_apart(conventions, message, whole)[: 2 * MOST_CHECKED["kind"]]
    tallies += voting.vote_apart(examples, message, whole)[: 2 * MOST_CHECKED["example"]]
    for part, vector in zip(queries[1:], vectors, strict=True):
        tallies += voting.vote(facts, part, vector, message)[:1]
    return sorted(tallies, key=lambda tally: (_is_relevant(tally), tally.vote), reverse=True)


def _with_reach(boxes: Sequence[Box], reach: str) -> list[Box]:
    narrowed = [Box(box.open_index, [one for one in box.ballots if one.lesson.reach == reach]) for box in boxes]
    return [box for box in narrowed if box.ballots]


def _is_relevant(tally: Tally) -> bool:
    if tally.lesson.reach == "person":  # an embedder does not see that an allergy bears on a menu
        return tally.vote > -thresholds.LEAST_VOTE
    near = thresholds.NEAR_CONVENTION_SIMILARITY if tally.lesson.reach == "kind" else thresholds.NEAR_SIMILARITY
    return tally.vote >= thresholds.LEAST_VOTE and tally.similarity >= near


def _runners_up(tallies: Collection[Tally]) -> set[str]:
    """The ids of the relevant conventions other than the strongest. They have to be nearer than it."""
    conventions = [one for one in tallies if one.lesson.reach == "kind" and _is_relevant(one)]
    conventions.sort(key=lambda one: one.vote, reverse=True)
    return {one.lesson.id for one in conventions[1:]}


def _close(tallies: Mapping[str, Tally], confirmed: Collection[str], runners_up: Collection[str]) -> set[str]:
    """The ids of the lessons that stand where no model can check them."""
    facts = [one for one in tallies.values() if one.lesson.reach == "question" and _is_relevant(one)]
    answered_queries = {one.query for one in facts if one.similarity >= thresholds.CLOSE_SIMILARITY}
    has_confirmed_fact = any(one.lesson.id in confirmed and one.lesson.is_fact for one in facts)

    def is_close(tally: Tally) -> bool:
        if tally.lesson.reach == "person":
            return True  # to miss an allergy is the worse error
        if tally.lesson.id in runners_up:
            return tally.similarity >= thresholds.CLOSE_SIMILARITY
        if tally.lesson.reach != "question":
            return tally.similarity >= thresholds.NEAR_SIMILARITY
        if has_confirmed_fact and not tally.lesson.conflicts:
            return False  # the person has said which fact answers this question
        return tally.query in answered_queries

    return {key for key, tally in tallies.items() if is_close(tally)}


def _relevances(tallies: Mapping[str, Tally]) -> dict[str, float]:
    """Each vote as a share of the winner's. Lessons in conflict get the higher of theirs, so that the newer leads."""
    best: dict[Reach, float] = defaultdict(lambda: thresholds.LEAST_VOTE)
    for tally in tallies.values():
        best[tally.lesson.reach] = max(best[tally.lesson.reach], tally.vote)
    relevances = {}
    for key, tally in tallies.items():
        votes = [tallies[one].vote for one in (key, *tally.lesson.conflicts) if one in tallies]
        relevances[key] = max(0, *votes) / best[tally.lesson.reach]
    return relevances


def _rank(lesson: Lesson, relevance: float, usage: Usage) -> float:
    days = max((now() - lesson.affirmed_at).total_seconds(), 0) / 86400
    recency = float(0.5 ** (days / thresholds.RECENCY_HALF_LIFE_DAYS))
    return (
        thresholds.RELEVANCE_WEIGHT * relevance
        + thresholds.RECENCY_WEIGHT * recency
        + thresholds.IMPORTANCE_WEIGHT * importance(lesson, usage)
    )


def _asks_only_this(message: str, tally: Tally) -> bool:
    """A message that is much longer than the lesson's question, or has more sentences, may ask something else too."""
    question = tally.lesson.question
    return (
        tally.similarity >= thresholds.SURE_SIMILARITY
        and len(lexical.tokens(message)) <= thresholds.FIXED_REPLY_LENGTH_RATIO * len(lexical.tokens(question))
        and len(lexical.sentences(message)) <= len(lexical.sentences(question))
    )


def _amendments(lessons: Mapping[str, Lesson]) -> dict[str, list[Lesson]]:
    """For each lesson's id, the lessons that amend it."""
    found = defaultdict(list)
    for lesson in lessons.values():
        for key in lesson.amends:
            found[key].append(lesson)
    return found


def _linked(
    lesson: Lesson, lessons: Mapping[str, Lesson], amendments: Mapping[str, Sequence[Lesson]]
) -> tuple[Lesson, ...]:
    """The lessons that come along with this one, and take its reach: its amendments, and what it amends."""
    if lesson.reach == "example":  # a comment is no answer to imitate
        return ()
    found = [lesson]
    for one in found:  # it grows as it is walked
        neighbours = list(amendments.get(one.id, ()))
        if lesson.reach not in FOR_EVERY_QUESTION:  # or what a rule amends would reach every question too
            neighbours += [lessons[key] for key in one.amends if key in lessons]
        found += [other for other in neighbours if other not in found]
    if lesson.reach == "question":
        return tuple(found[1:])
    return tuple(one.but(reach=lesson.reach) for one in found[1:])
