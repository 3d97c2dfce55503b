"""An attempt: one answer, with its steps, its scores and the feedback on it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.lessons import Reach
from reflexion_ui.core.record import Entity, Record, now
from reflexion_ui.core.scores import Confidence, Remedy, Score, ScoreSource, State
from reflexion_ui.text import citing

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
    """The comment's separate points. None until it is read, and empty if it only says that the answer is wrong."""
    forgets: bool = False
    """The comment asks for a lesson to be forgotten."""
    amends: dict[str, tuple[str, ...]] | None = None
    """The lessons that each point amends, by the id of the point's source. None until that has been checked."""
    strays: tuple[str, ...] = ()
    """The lessons that the answer rested on, and that do not answer the question."""
    proposal: Proposal | None = None

    @property
    def correction(self) -> str:
        """The comment, unless it says no more than that the answer is wrong."""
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


class Step(Record, frozen=True):
    """Something done on the way to an answer, or to its score."""

    kind: Literal["thought", "action", "observation", "limit", "role", "candidate", "vote", "test", "note"]
    title: str
    text: str = ""
    part: Literal["answer", "score"] = "answer"
    role: str = ""
    """The member of the team that contributed it."""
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
    """What it took to write it, score it and reflect on it."""
    scores: tuple[Score, ...] = ()
    """The evaluators' scores. The person's is derived from the feedback."""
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
        """The person wrote it, and has taken it back."""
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
        """The score that counts: a person outranks a check, and a check the judge."""
        if self.feedback:
            return self.feedback.score
        given = [score for score in (self.score_from("check"), self.score_from("judge")) if score]
        with_a_value = [score for score in given if score.value is not None]
        if with_a_value or given:
            return (with_a_value or given)[0]
        return Score(value=None, source="judge", reason="Taken back." if self.withdrawn else "Not scored.")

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
        """The citations of the passages that it draws on. A hand-over or a question back draws on none."""
        if not passages or self.outcome != "answered":
            return []
        return citing.drawn_on(self.text, [(passage.citation, passage.text) for passage in passages])

    def score_from(self, source: ScoreSource) -> Score | None:
        """The worst score from this source."""
        if source == "human":
            return self.feedback.score if self.feedback else None
        given = [score for score in self.scores if score.source == source]
        with_a_value = [score for score in given if score.value is not None]
        failing = [score for score in with_a_value if score.under(self.threshold)]
        return min(failing or with_a_value or given, key=lambda score: score.value or 0, default=None)

    def value_from(self, source: ScoreSource) -> float | None:
        score = self.score_from(source)
        return score.value if score else None
