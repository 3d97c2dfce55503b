"""Conversations, turns and attempts as immutable records. Whatever can be derived from them is a property."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from reflexion_ui.core import citing, values
from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.record import Entity, Record, now
from reflexion_ui.core.remedies import Remedy
from reflexion_ui.core.scores import Confidence, Score, ScoreSource, State

Rating = Literal["up", "down"]
Outcome = Literal["answered", "declined", "asked"]


class Proposal(Record, frozen=True):
    """A rule that the reflection draws from an edit, or from like corrections."""

    text: str
    reach: Reach


class Feedback(Record, frozen=True):
    rating: Rating | None = None
    comment: str = ""
    better_answer: str = ""
    reflection: str = ""
    """Kept with the feedback that prompted it, so that taking one back takes back both."""
    remedy: Remedy | None = None
    given_at: datetime = Field(default_factory=now)
    points: tuple[str, ...] | None = None
    """The comment's separate points, once it has been read. With none, it only says that the answer is wrong."""
    forgets: bool = False
    """The comment asks for a lesson to be forgotten."""
    amends: dict[str, tuple[str, ...]] | None = None
    """By the source that each point gave, the lessons that it amends. None until that has been checked."""
    strays: tuple[str, ...] = ()
    """The lessons that the answer rested on, and that do not answer the question."""
    proposal: Proposal | None = None

    @property
    def correction(self) -> str:
        return "" if self.points == () else self.comment

    @property
    def content(self) -> tuple[Rating | None, str, str]:
        return self.rating, self.comment, self.better_answer

    @property
    def words(self) -> str:
        return "\n".join(filter(None, [self.comment, self.better_answer]))

    @property
    def approves(self) -> bool:
        return self.rating == "up" and not self.better_answer

    @property
    def score(self) -> Score:
        if self.approves:
            return Score(value=10, source="human", reason="You approved it.")
        if self.forgets:
            return Score(value=None, source="human", reason="You asked for it to be forgotten.")
        if self.rating == "down" or self.points == ():
            return Score(value=0, source="human", reason="You voted it down.")
        return Score(value=None, source="human", reason="You corrected it.")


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
    overruled: tuple[Overruled, ...] = ()
    turns_left_out: int = 0
    lessons_left_out: int = 0
    passages_left_out: int = 0
    left_out: tuple[str, ...] = ()
    """The ids of the lessons that did not fit. Format 2 only counted them."""


class Attempt(Entity, frozen=True):
    text: str = ""
    author: Literal["model", "person"] = "model"
    follows: str | None = None
    """The attempt that this one retries or replaces."""
    saw: Seen | None = None
    finish: Literal["complete", "cut off", "interrupted"] = "interrupted"
    outcome: Outcome = "answered"
    steps: tuple[Step, ...] = ()
    cost: Cost = Cost()
    """Of writing it, scoring it and reflecting on it."""
    scores: tuple[Score, ...] = ()
    """From the evaluators. The person's is derived from the feedback."""
    ignores_correction: bool = False
    own_reflection: str = ""
    own_remedy: Remedy | None = None
    at_fault: str = "actor"
    """The role that the reflection blames."""
    set_aside: tuple[Feedback, ...] = ()
    """The person's words that were taken back, or that a vote displaced. They teach nothing until restored."""
    feedback: Feedback | None = None
    not_for: dict[str, datetime] = Field(default_factory=dict)
    """The lessons of which the person said "Not for this question", each with when they did."""
    reasoning: str = ""
    """What a thinking model wrote before the answer. It is only ever shown: no prompt or export holds it."""
    confidence: Confidence | None = None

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
    def remedy(self) -> Remedy | None:
        return self.feedback.remedy if self.feedback and self.rejected else self.own_remedy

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
    def passages(self) -> tuple[Passage, ...]:
        return self.saw.passages if self.saw else ()

    @property
    def citations(self) -> list[str]:
        return self.cites(self.passages)

    @property
    def estimate(self) -> Score | None:
        """The judge's score from evidence. Earlier versions scored on another scale, and kept none."""
        return next((score for score in self.scores if score.evidence), None)

    @property
    def fails_a_test(self) -> bool:
        return any(step.kind == "test" and step.ok is False for step in self.steps)

    @property
    def doubtful(self) -> bool:
        return not self.feedback and self.score.under(self.threshold)

    @property
    def state(self) -> State:
        if self.rejected or self.doubtful:
            return "doubtful"
        return "backed" if self.verified or any(signal.backs for signal in self.score.evidence) else "not checked"

    @property
    def doubtful_words(self) -> tuple[str, ...]:
        return tuple(word for signal in self.score.evidence for word in signal.words) if self.doubtful else ()

    @property
    def findings(self) -> str:
        return "\n".join(score.findings for score in self.scores if score.findings and score.under(self.threshold))

    def cites(self, passages: Sequence[Passage]) -> list[str]:
        """The citations of those that it draws on. A hand-over or a question back draws on none."""
        return citing.drawn_on(self.text, passages) if passages and self.outcome == "answered" else []

    def score_from(self, source: ScoreSource) -> Score | None:
        """Of several, the worst."""
        if source == "human":
            return self.feedback.score if self.feedback else None
        given = [score for score in self.scores if score.source == source]
        return min(given, key=lambda s: (s.value is None, not s.under(self.threshold), s.value or 0), default=None)

    def value_from(self, source: ScoreSource) -> float | None:
        score = self.score_from(source)
        return score.value if score else None


class Exchange(Record, frozen=True):
    """An earlier turn as the model sees it."""

    question: str
    """Empty where the assistant spoke first."""
    answer: str


class Taken(Record, frozen=True):
    """A message from the chat box that was taken as a correction, and what it takes to undo that."""

    message: str
    method: str
    attempt_id: str
    given_at: datetime
    earlier: Feedback | None
    """What the attempt had before."""


class Turn(Entity, frozen=True):
    conversation_id: str
    question: str
    standalone: str = ""
    """A follow-up, put so that it can be understood without its conversation."""
    objects: bool = False
    """Its message reads like a correction of the answer before it, and so gets no answer of its own."""
    taken: Taken | None = None
    method: str = "reflexion"
    checks: Checks = Checks()
    attempts: tuple[Attempt, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    """The lessons recalled for it, as they then stood."""
    answers_without: dict[str, str] = Field(default_factory=dict)
    """For a lesson's id, what the actor says when that lesson is left out."""
    error: str = ""
    """Why its last run on the page failed."""
    history: tuple[Exchange, ...] = ()
    """What came before it, where an API's client keeps the conversation."""
    instructions: str = ""
    """That client's system message."""
    under_review: bool = False
    """Before the visitor asked, they were told that the inbox may get it."""
    sent_in: str | None = None
    """Set once the visitor has sent it to the inbox: their note, which may be empty."""
    erased: tuple[str, ...] = ()
    """The ids of the lessons' sources in it whose words were erased. They teach nothing."""

    @property
    def corrected_at(self) -> datetime | None:
        return max((a.feedback.given_at for a in self.attempts if a.feedback and a.rejected), default=None)

    @property
    def refused(self) -> set[str]:
        """The lessons that the person said are not for this question."""
        return {key for attempt in self.attempts for key in attempt.not_for}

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
        fresh = [a for a in fresh if not (a.saw and self.refused.intersection(a.saw.lessons))]
        # A hand-over or a question back takes the place of the answers before it.
        fresh = fresh[max((at for at, one in enumerate(fresh) if one.outcome != "answered"), default=0) :]
        # `max` keeps the earliest on a tie.
        return max(fresh, key=_merit, default=standing[-1])

    @property
    def answer(self) -> str:
        return self.best.text if self.attempts else ""

    @property
    def outcome(self) -> Outcome:
        return self.best.outcome if self.attempts else "answered"

    @property
    def reflections(self) -> list[str]:
        return [attempt.reflection for attempt in self.attempts if attempt.reflection]

    @property
    def cost(self) -> Cost:
        return sum((attempt.cost for attempt in self.attempts), Cost())

    def given(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that were in its prompt."""
        return [lesson for lesson in self.lessons if attempt.saw and lesson.id in attempt.saw.lessons]

    def left_out(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that were recalled for it, and did not fit its prompt."""
        return [lesson for lesson in self.lessons if attempt.saw and lesson.id in attempt.saw.left_out]

    def rests_on(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that it was given, but of several facts only those whose own words it draws on most."""
        given, said = self.given(attempt), values.long_terms(attempt.text)
        terms = {one.id: values.long_terms(one.fact) for one in given if one.reach == "question"}
        common = set.intersection(*terms.values()) if terms else set()
        drawn = {key: len(said & (own - common)) / (len(own - common) or 1) for key, own in terms.items()}
        return [one for one in given if one.id not in drawn or 2 * drawn[one.id] >= max(drawn.values())]

    def sources(self, attempt: Attempt) -> list[str]:
        """Of the passages that it was given, and with `grounded` the lessons, those whose own words it draws on."""
        used = attempt.saw.lessons if attempt.saw and attempt.saw.settings.get("grounded") else ()
        facts = [one.as_passage for one in self.lessons if one.id in used and one.is_fact]
        return attempt.cites([*facts, *attempt.passages])

    def attempt(self, attempt_id: str | None) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == attempt_id), None)

    def __getitem__(self, attempt_id: str) -> Attempt:
        return {attempt.id: attempt for attempt in self.attempts}[attempt_id]

    def with_attempt(self, attempt: Attempt) -> Self:
        return self.but(attempts=_put(self.attempts, attempt))

    def without_reasoning(self) -> Self:
        return self.but(attempts=tuple(attempt.but(reasoning="") for attempt in self.attempts))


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


def _merit(attempt: Attempt) -> tuple[bool, bool, bool, float, float]:
    """One that is not checked ranks at the threshold. Of two such, the later was written to improve on the other."""
    score = attempt.score
    value, order = (attempt.threshold, attempt.created_at.timestamp()) if score.value is None else (score.value, 0)
    return attempt.finish != "interrupted", score.passed is not False, attempt.outcome == "answered", value, order


def _put(entities: tuple[Entity, ...], new: Entity) -> tuple[Entity, ...]:
    return tuple(({entity.id: entity for entity in entities} | {new.id: new}).values())
