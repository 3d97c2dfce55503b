"""The project's words as immutable records. Whatever can be derived from them is a property."""

import hashlib
import os
import secrets
import threading
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

Rating = Literal["up", "down"]
ScoreSource = Literal["human", "check", "judge"]
Reach = Literal["question", "kind", "always"]
Origin = Literal["person", "approval", "model", "insight"]
Shelf = Literal["disabled", "deleted", "archived"]
Status = Literal["active", "provisional", "stale", "superseded", "retired", "disabled", "deleted", "archived"]

_clock = threading.Lock()
_last = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """Always later than the call before, since order matters and some clocks tick coarsely."""
    global _last
    with _clock:
        _last = max(datetime.now(UTC), _last + timedelta(microseconds=1))
        return _last


if hasattr(os, "register_at_fork"):  # a forked worker must not inherit it locked
    os.register_at_fork(before=_clock.acquire, after_in_parent=_clock.release, after_in_child=_clock.release)


def new_id() -> str:
    return secrets.token_hex(8)


class Record(BaseModel, frozen=True):
    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Entity(Record, frozen=True):
    id: str = Field(default_factory=new_id)
    created_at: datetime = Field(default_factory=now)


class Score(Record, frozen=True):
    value: float | None
    """From 0 to 10. None is unscored, and the reason says why."""
    source: ScoreSource
    reason: str
    evaluator: str = ""
    passed: bool | None = None
    """Set by an evaluator that decides by itself, whatever the threshold."""
    findings: str = ""
    """All that the reflector and the retry are told of it."""

    def under(self, threshold: float) -> bool:
        return self.value is not None and (self.value < threshold if self.passed is None else not self.passed)


class Feedback(Record, frozen=True):
    rating: Rating | None = None
    comment: str = ""
    better_answer: str = ""
    reflection: str = ""
    """Kept with the feedback that prompted it, so that taking one back takes back both."""
    given_at: datetime = Field(default_factory=now)

    @property
    def content(self) -> tuple[Rating | None, str, str]:
        return self.rating, self.comment, self.better_answer

    @property
    def approves(self) -> bool:
        return self.rating == "up" and not self.better_answer

    @property
    def score(self) -> Score:
        if self.approves:
            return Score(value=10, source="human", reason="You approved it.")
        if self.rating == "down":
            return Score(value=0, source="human", reason="You voted it down.")
        return Score(value=None, source="human", reason="You corrected it.")


class Source(Record, frozen=True):
    """One occasion on which a lesson was taught."""

    id: str
    at: datetime
    confirmed: bool = True
    conversation_id: str | None = None
    turn_id: str | None = None
    attempt_id: str | None = None
    question: str = ""
    text: str = ""
    """With `question`, the words of that occasion. They let a merge be undone."""


class Lesson(Entity, frozen=True):
    question: str
    comment: str = ""
    answer: str = ""
    reflection: str = ""
    wrong_answer: str = ""
    """The answer that was corrected. It tells what is new in a comment."""
    origin: Origin = "person"
    reach: Reach = "question"
    reach_known: bool = False
    role: str = "actor"
    status: Status = "active"
    sources: tuple[Source, ...] = ()
    shelf: Shelf | None = None
    pinned: bool = False
    published: bool = False
    """The owner lets every visitor's questions recall it."""
    rivals: tuple[str, ...] | None = None
    """Lessons that answer the same question differently. None until it has been compared with the others."""
    sums_up: dict[str, str] = {}
    """For an insight, the id of each lesson under it, with the fingerprint that the lesson then had."""

    @property
    def text(self) -> str:
        """The person's words, or the answer that they approved. Failing both, the reflection."""
        return "\n".join(filter(None, [self.comment, self.answer])) or self.reflection

    @property
    def edited(self) -> bool:
        """Its text is no longer any that it was taught in."""
        return self.origin == "person" and all(source.text != self.text for source in self.sources)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.question, self.text)).encode()).hexdigest()[:12]

    @property
    def affirmed_at(self) -> datetime:
        return max((source.at for source in self.sources), default=self.created_at)


class Passage(Record, frozen=True):
    document: str
    place: str = ""
    """A page or a heading."""
    text: str

    @property
    def citation(self) -> str:
        return ", ".join(filter(None, [self.document, self.place]))


class Document(Entity, frozen=True):
    name: str
    passages: tuple[Passage, ...]


class Checks(Record, frozen=True):
    """What a turn's answers are checked against."""

    expected: str = ""
    tests: str = ""
    tests_by: Literal["person", "model"] = "person"
    """With "model" and no tests, they are still to be written."""
    game: int | None = None
    """The number of a text game to win."""

    @property
    def asserts(self) -> list[str]:
        return [line.strip() for line in self.tests.splitlines() if line.strip().startswith("assert ")]


class Step(Record, frozen=True):
    """Something done on the way to an answer, or to its score."""

    kind: Literal["thought", "action", "observation", "limit", "role", "vote", "test", "note"]
    title: str
    text: str = ""
    part: Literal["answer", "score"] = "answer"
    code: bool = False
    ok: bool | None = None


class Cost(Record, frozen=True):
    read: int = 0
    """Tokens in prompts."""
    written: int = 0
    seconds: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            read=self.read + other.read, written=self.written + other.written, seconds=self.seconds + other.seconds
        )


class Seen(Record, frozen=True):
    """What an attempt was written from."""

    model: str
    settings: dict[str, Any]
    attempts: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()
    turns_left_out: int = 0
    lessons_left_out: int = 0
    passages_left_out: int = 0


class Attempt(Entity, frozen=True):
    text: str = ""
    author: Literal["model", "person"] = "model"
    follows: str | None = None
    """The attempt that this one retries or replaces."""
    saw: Seen | None = None
    finish: Literal["complete", "cut off", "interrupted"] = "interrupted"
    steps: tuple[Step, ...] = ()
    cost: Cost = Cost()
    """Of writing it, scoring it and reflecting on it."""
    scores: tuple[Score, ...] = ()
    """From the evaluators. The person's is derived from the feedback."""
    ignores_correction: bool = False
    own_reflection: str = ""
    at_fault: str = "actor"
    """The role that the reflection blames."""
    feedback: Feedback | None = None

    @property
    def approved(self) -> bool:
        return self.feedback is not None and self.feedback.approves

    @property
    def rejected(self) -> bool:
        return self.feedback is not None and not self.feedback.approves

    @property
    def withdrawn(self) -> bool:
        return self.author == "person" and self.feedback is None

    @property
    def reflection(self) -> str:
        return self.feedback.reflection if self.feedback and self.rejected else self.own_reflection

    @property
    def threshold(self) -> float:
        return float(self.saw.settings["threshold"]) if self.saw else 0

    @property
    def score(self) -> Score:
        """The one that counts: a person outranks a check, and a check the judge."""
        missing = Score(value=None, source="judge", reason="Taken back." if self.withdrawn else "Not scored.")
        check, judge = self.score_from("check"), self.score_from("judge")
        if check and check.value is None:  # it could not check
            return self.score_from("human") or (judge if judge and judge.value is not None else check)
        return self.score_from("human") or check or judge or missing

    @property
    def verified(self) -> bool:
        """A person or a check backs it."""
        score = self.score
        return self.approved or (score.source == "check" and bool(score.passed))

    @property
    def citations(self) -> list[str]:
        return list(dict.fromkeys(passage.citation for passage in self.saw.passages)) if self.saw else []

    @property
    def findings(self) -> str:
        return "\n".join(score.findings for score in self.scores if score.findings and score.under(self.threshold))

    def score_from(self, source: ScoreSource) -> Score | None:
        """Of several, the worst."""
        if source == "human":
            return self.feedback.score if self.feedback else None
        given = [score for score in self.scores if score.source == source]
        return min(given, key=lambda s: (s.value is None, not s.under(self.threshold), s.value or 0), default=None)


class Turn(Entity, frozen=True):
    conversation_id: str
    question: str
    standalone: str = ""
    """A follow-up, put so that it can be understood without its conversation."""
    method: str = "reflexion"
    checks: Checks = Checks()
    attempts: tuple[Attempt, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    """The lessons recalled for it, as they then stood."""
    answers_without: dict[str, str] = {}
    """For a lesson's id, what the actor says when that lesson is left out."""

    @property
    def corrected_at(self) -> datetime | None:
        return max((a.feedback.given_at for a in self.attempts if a.feedback and a.rejected), default=None)

    @property
    def best(self) -> Attempt:
        """The attempt to show. A turn that was stopped before its first word has none."""
        standing = [a for a in self.attempts if not a.withdrawn]
        if not standing:
            raise LookupError("This turn has no answer.")
        if verified := [a for a in standing if a.approved] or [a for a in standing if a.verified]:
            return verified[-1]
        since = self.corrected_at or self.created_at
        fresh = [a for a in standing if not a.rejected and a.created_at >= since]
        # `max` keeps the earliest on a tie.
        return max(fresh, key=_merit, default=standing[-1])

    @property
    def answer(self) -> str:
        return self.best.text if self.attempts else ""

    @property
    def reflections(self) -> list[str]:
        return [attempt.reflection for attempt in self.attempts if attempt.reflection]

    @property
    def cost(self) -> Cost:
        return sum((attempt.cost for attempt in self.attempts), Cost())

    def attempt(self, attempt_id: str | None) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == attempt_id), None)

    def __getitem__(self, attempt_id: str) -> Attempt:
        return {attempt.id: attempt for attempt in self.attempts}[attempt_id]

    def with_attempt(self, attempt: Attempt) -> Self:
        return self.but(attempts=_put(self.attempts, attempt))


class Conversation(Entity, frozen=True):
    title: str
    turns: tuple[Turn, ...] = ()

    @property
    def updated_at(self) -> datetime:
        return self.turns[-1].created_at if self.turns else self.created_at

    def turn(self, turn_id: str | None) -> Turn | None:
        return next((turn for turn in self.turns if turn.id == turn_id), None)

    def before(self, turn: Turn) -> tuple[Turn, ...]:
        return self.turns[: [other.id for other in self.turns].index(turn.id)]

    def predates_correction(self, turn: Turn) -> bool:
        """Its answer was written before an earlier turn was corrected."""
        return bool(turn.attempts) and any(
            earlier.corrected_at and earlier.corrected_at > turn.best.created_at for earlier in self.before(turn)
        )

    def with_turn(self, turn: Turn) -> Self:
        return self.but(turns=_put(self.turns, turn))


def _merit(attempt: Attempt) -> tuple[bool, bool, float]:
    score = attempt.score
    return attempt.finish != "interrupted", score.passed is not False, -1 if score.value is None else score.value


def _put(entities: tuple[Entity, ...], new: Entity) -> tuple[Entity, ...]:
    return tuple(({entity.id: entity for entity in entities} | {new.id: new}).values())
