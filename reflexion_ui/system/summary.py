"""The Progress tab's figures: how answers have fared, and which corrections were needed again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Record
from reflexion_ui.core.scores import SOURCES, ScoreSource
from reflexion_ui.core.turns import Turn
from reflexion_ui.text.strings import question_key

FEWEST_VOTES = 5


class Effect(Record, frozen=True):
    """How retries after a reflection fared, where one source scored both attempts."""

    retries: int
    fixed: int
    broke: int


class Agreement(Record, frozen=True):
    """How often the judge passed what the person approved, and sent back what they rejected."""

    votes: int
    agreed: int
    approved: int
    approved_and_passed: int
    by_chance: float
    """How many a judge would agree on that passed as many, at random."""

    @property
    def no_better_than_chance(self) -> bool:
        return self.votes >= FEWEST_VOTES and self.agreed < min(self.votes, self.by_chance + 1)


class Summary(Record, frozen=True):
    conversations: int
    turns: int
    reflections: int
    lessons: int
    """The active ones."""
    first_tries_rated: int
    """Turns with feedback on any attempt."""
    first_tries_approved: int
    reflection: dict[ScoreSource, Effect]
    judge: Agreement

    @property
    def first_try_approval(self) -> float | None:
        return self.first_tries_approved / self.first_tries_rated if self.first_tries_rated else None


def summarize(turns: Sequence[Turn], active: Sequence[Lesson]) -> Summary:
    rated = [turn for turn in turns if first_answer_accepted(turn) is not None]
    retries = [
        (before, after)
        for turn in turns
        for after in turn.attempts[1:]
        if after.author == "model" and (before := turn.attempt(after.follows)) and before.reflection
    ]
    return Summary(
        conversations=len({turn.conversation_id for turn in turns}),
        turns=len(turns),
        reflections=sum(bool(attempt.reflection) for turn in turns for attempt in turn.attempts),
        lessons=len(active),
        first_tries_rated=len(rated),
        first_tries_approved=sum(turn.attempts[0].approved for turn in rated),
        reflection={source: _effect(retries, source) for source in SOURCES},
        judge=_agreement(attempt for turn in rated for attempt in turn.attempts),
    )


def first_answer_accepted(turn: Turn) -> bool | None:
    """None if the person has said nothing about the turn. Any objection is a failure."""
    if not turn.has_feedback:
        return None
    return turn.attempts[0].approved


def _agreement(attempts: Iterable[Attempt]) -> Agreement:
    verdicts = [
        (not score.under(attempt.threshold), attempt.approved)
        for attempt in attempts
        for score in attempt.scores
        if attempt.feedback and score.evaluator == "judge" and score.value is not None
    ]
    votes, passed, approved = len(verdicts), sum(one for one, _ in verdicts), sum(one for _, one in verdicts)
    by_chance = (passed * approved + (votes - passed) * (votes - approved)) / (votes or 1)
    return Agreement(
        votes=votes,
        agreed=sum(one == other for one, other in verdicts),
        approved=approved,
        approved_and_passed=verdicts.count((True, True)),
        by_chance=by_chance,
    )


def _effect(retries: Iterable[tuple[Attempt, Attempt]], source: ScoreSource) -> Effect:
    outcomes = [(_passed(before, source), _passed(after, source)) for before, after in retries]
    known = [pair for pair in outcomes if None not in pair]
    return Effect(retries=len(known), fixed=known.count((False, True)), broke=known.count((True, False)))


def _passed(attempt: Attempt, source: ScoreSource) -> bool | None:
    if source == "human":
        return attempt.approved if attempt.feedback else None
    score = attempt.score_from(source)
    return None if score is None or score.value is None else not score.under(attempt.threshold)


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
        linked = [lessons[key] for key in (*lesson.amends, *lesson.other_answers, *lesson.conflicts) if key in lessons]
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
