"""A conversation and its turns. A turn is one question, with every attempt at it."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from reflexion_ui.core.attempts import Attempt, Cost, Feedback, Outcome
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Entity, Record
from reflexion_ui.text import citing, lexical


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
    """The feedback that the attempt had before."""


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
    def full_question(self) -> str:
        """The question, put so that it can be understood without its conversation."""
        return self.standalone or self.question

    @property
    def corrected_at(self) -> datetime | None:
        return max((one.feedback.given_at for one in self.attempts if one.feedback and one.rejected), default=None)

    @property
    def refused(self) -> set[str]:
        """The lessons that the person said are not for this question."""
        return {key for attempt in self.attempts for key in attempt.not_for}

    @property
    def best(self) -> Attempt:
        """The attempt to show. A turn that was stopped before its first word has none."""
        standing = [attempt for attempt in self.attempts if not attempt.withdrawn]
        if not standing:
            raise LookupError("This turn has no answer.")
        if approved := [attempt for attempt in standing if attempt.approved]:
            return approved[-1]
        if verified := [attempt for attempt in standing if attempt.verified]:
            return verified[-1]
        contenders: list[Attempt] = []
        for attempt in filter(self._is_in_the_running, standing):
            if attempt.outcome != "answered":  # a hand-over or a question back replaces the answers before it
                contenders.clear()
            contenders.append(attempt)
        return max(contenders, key=_merit, default=standing[-1])  # the earliest on a tie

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

    def rewrites(self, attempt: Attempt) -> list[Attempt]:
        """The person's own attempts that replace this one."""
        return [other for other in self.attempts if other.author == "person" and other.follows == attempt.id]

    def given(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that were in the attempt's prompt."""
        return [lesson for lesson in self.lessons if attempt.saw and lesson.id in attempt.saw.lessons]

    def left_out(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that were recalled for it, and did not fit its prompt."""
        return [lesson for lesson in self.lessons if attempt.saw and lesson.id in attempt.saw.left_out]

    def rests_on(self, attempt: Attempt) -> list[Lesson]:
        """The lessons that the attempt was given. Of several facts, only those whose own words it uses most."""
        given, said = self.given(attempt), lexical.long_terms(attempt.text)
        terms = {one.id: lexical.long_terms(one.prompt_text) for one in given if one.reach == "question"}
        common = set.intersection(*terms.values()) if terms else set()
        shares = {key: len(said & (own - common)) / (len(own - common) or 1) for key, own in terms.items()}
        used = citing.strongest(shares)
        return [one for one in given if one.id in used or one.id not in terms]

    def sources(self, attempt: Attempt) -> list[str]:
        """The names of the passages that the attempt draws on, and with `grounded` those of the lessons."""
        used = attempt.saw.lessons if attempt.saw and attempt.saw.settings.get("grounded") else ()
        facts = [one.as_passage for one in self.lessons if one.id in used and one.is_fact]
        return attempt.cites([*facts, *attempt.passages])

    def attempt(self, attempt_id: str | None) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == attempt_id), None)

    def __getitem__(self, attempt_id: str) -> Attempt:
        return {attempt.id: attempt for attempt in self.attempts}[attempt_id]

    @property
    def has_feedback(self) -> bool:
        return any(attempt.feedback or attempt.not_for for attempt in self.attempts)

    def with_attempt(self, attempt: Attempt) -> Self:
        return self.but(attempts=_put(self.attempts, attempt))

    def without_reasoning(self) -> Self:
        return self.but(attempts=tuple(attempt.but(reasoning="") for attempt in self.attempts))

    def _is_in_the_running(self, attempt: Attempt) -> bool:
        """It was written since the last correction, and with no lesson that the person has refused."""
        if attempt.rejected or attempt.created_at < (self.corrected_at or self.created_at):
            return False
        return not (attempt.saw and self.refused.intersection(attempt.saw.lessons))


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
    """An attempt without a number ranks at the threshold. Of two such, the later one wins."""
    score = attempt.score
    value, order = (attempt.threshold, attempt.created_at.timestamp()) if score.value is None else (score.value, 0)
    return attempt.finish != "interrupted", score.passed is not False, attempt.outcome == "answered", value, order


def _put(entities: tuple[Entity, ...], new: Entity) -> tuple[Entity, ...]:
    """Replaces the one with the same id, or else appends."""
    return tuple(({entity.id: entity for entity in entities} | {new.id: new}).values())
