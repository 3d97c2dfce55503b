"""What a run yields, and how that changes its turn. Every event is picklable."""

from collections.abc import Generator
from datetime import datetime
from typing import Literal

from reflexion_ui.core.attempts import Attempt, Cost, Outcome, Proposal, Seen, Step
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Record
from reflexion_ui.core.scores import Confidence, Remedy, Score
from reflexion_ui.core.turns import Turn


class Event(Record, frozen=True):
    pass


Events = Generator[Event, None, None]
Stage = Literal["line", "recall", "step", "answer", "score", "reflection", "proposal", "comparison"]


class Recalled(Event, frozen=True):
    lessons: tuple[Lesson, ...]


class Rephrased(Event, frozen=True):
    standalone: str


class Objected(Event, frozen=True):
    """The turn's message reads like a correction of the answer before it."""


class Final(Event, frozen=True):
    """The answer that is written next will stand, so a client that cannot take text back may be given it at once."""


class Started(Event, frozen=True):
    attempt: Attempt


class Working(Event, frozen=True):
    """A part of an attempt is under way. `text` is the piece just written, and may be empty."""

    attempt_id: str | None = None
    part: Stage
    title: str = ""
    """The step's title, if the part is a step."""
    text: str = ""
    status: str = ""
    """What the model is waiting for, if anything."""


class AttemptEvent(Event, frozen=True):
    attempt_id: str


class Stepped(AttemptEvent, frozen=True):
    step: Step


class Prompted(AttemptEvent, frozen=True):
    saw: Seen
    prompt: tuple[tuple[str, str], ...] = ()
    """The role and the text of each message, if the answer is written from one prompt."""


class Spent(AttemptEvent, frozen=True):
    cost: Cost


class Reasoned(AttemptEvent, frozen=True):
    text: str


class Answered(AttemptEvent, frozen=True):
    text: str
    finish: Literal["complete", "cut off", "interrupted"]
    confidence: Confidence | None = None
    outcome: Outcome = "answered"


class Scored(AttemptEvent, frozen=True):
    score: Score
    ignores_correction: bool = False


class Reflected(AttemptEvent, frozen=True):
    text: str
    at_fault: str = "actor"
    feedback_given_at: datetime | None = None
    remedy: Remedy | None = None


class Proposed(AttemptEvent, frozen=True):
    feedback_given_at: datetime
    proposal: Proposal


class TestsWritten(Event, frozen=True):
    tests: str


class Translated(Event, frozen=True):
    """The hand-over text, to be kept for the next message in that language."""

    original: str
    language: str
    text: str


class AnsweredWithout(Event, frozen=True):
    lesson_id: str
    text: str


class Understood(AttemptEvent, frozen=True):
    """How the comment on this attempt was read: its points, or a request to forget."""

    feedback_given_at: datetime
    points: tuple[str, ...]
    forgets: bool


class Reviewed(AttemptEvent, frozen=True):
    """What a correction of this attempt means for the lessons that the attempt rested on."""

    feedback_given_at: datetime
    amends: dict[str, tuple[str, ...]]
    strays: tuple[str, ...]


class Finished(Event, frozen=True):
    turn: Turn


def apply(turn: Turn, event: Event) -> Turn:
    """The turn as it stands after the event."""
    match event:
        case Recalled():
            known = {lesson.id for lesson in turn.lessons}
            return turn.but(lessons=(*turn.lessons, *(one for one in event.lessons if one.id not in known)))
        case Rephrased():
            return turn.but(standalone=event.standalone)
        case Objected():
            return turn.but(objects=True)
        case Started():
            return turn.with_attempt(event.attempt)
        case TestsWritten():
            return turn.but(checks=turn.checks.but(tests=event.tests, tests_by="model"))
        case AnsweredWithout():
            return turn.but(answers_without={**turn.answers_without, event.lesson_id: event.text})
        case AttemptEvent() if attempt := turn.attempt(event.attempt_id):
            if isinstance(event, Answered) and event.finish == "interrupted" and not (event.text or attempt.steps):
                return turn.but(attempts=tuple(one for one in turn.attempts if one != attempt))  # nothing to keep
            return turn.with_attempt(_changed(attempt, event))
    return turn


def _changed(attempt: Attempt, event: AttemptEvent) -> Attempt:
    match event:
        case Stepped():
            return attempt.but(steps=(*attempt.steps, event.step))
        case Prompted():
            return attempt.but(saw=event.saw)
        case Spent():
            return attempt.but(cost=attempt.cost + event.cost)
        case Reasoned():
            return attempt.but(reasoning=event.text)
        case Answered():
            return attempt.but(text=event.text, finish=event.finish, confidence=event.confidence, outcome=event.outcome)
        case Scored():
            ignores = attempt.ignores_correction or event.ignores_correction
            return attempt.but(scores=(*attempt.scores, event.score), ignores_correction=ignores)
        case Reflected(feedback_given_at=None):
            return attempt.but(own_reflection=event.text, own_remedy=event.remedy, at_fault=event.at_fault)
        case Reflected() | Proposed() | Understood() | Reviewed():
            return _with_changed_feedback(attempt, event)
    return attempt


def _with_changed_feedback(attempt: Attempt, event: Reflected | Proposed | Understood | Reviewed) -> Attempt:
    feedback = attempt.feedback
    if not feedback or feedback.given_at != event.feedback_given_at:
        return attempt  # the person has changed their feedback meanwhile
    match event:
        case Reflected():
            feedback = feedback.but(reflection=event.text, remedy=event.remedy)
            return attempt.but(feedback=feedback, at_fault=event.at_fault)
        case Proposed():
            return attempt.but(feedback=feedback.but(proposal=event.proposal))
        case Understood():
            return attempt.but(feedback=feedback.but(points=event.points, forgets=event.forgets))
        case Reviewed():
            return attempt.but(feedback=feedback.but(amends=event.amends, strays=event.strays))
