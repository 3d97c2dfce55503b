"""What a run yields. Each event is picklable, and knows how it changes the turn."""

from collections.abc import Generator
from datetime import datetime
from typing import Any, Literal

from reflexion_ui.records import Attempt, Cost, Lesson, Record, Score, Seen, Step, Turn


class Event(Record, frozen=True):
    def apply(self, turn: Turn) -> Turn:
        return turn


Events = Generator[Event, None, None]


class Recalled(Event, frozen=True):
    lessons: tuple[Lesson, ...]

    def apply(self, turn: Turn) -> Turn:
        known = {lesson.id for lesson in turn.lessons}
        return turn.but(lessons=(*turn.lessons, *(lesson for lesson in self.lessons if lesson.id not in known)))


class Rephrased(Event, frozen=True):
    standalone: str

    def apply(self, turn: Turn) -> Turn:
        return turn.but(standalone=self.standalone)


class Started(Event, frozen=True):
    attempt: Attempt

    def apply(self, turn: Turn) -> Turn:
        return turn.with_attempt(self.attempt)


class Working(Event, frozen=True):
    """A part of an attempt is under way. `text` is the piece just written, and may be empty."""

    attempt_id: str | None = None
    part: Literal["line", "recall", "step", "answer", "score", "reflection", "comparison"]
    title: str = ""
    """Of a step."""
    text: str = ""


class Stepped(Event, frozen=True):
    attempt_id: str
    step: Step

    def apply(self, turn: Turn) -> Turn:
        attempt = turn.attempt(self.attempt_id)
        return _changed(turn, self.attempt_id, steps=(*attempt.steps, self.step)) if attempt else turn


class Prompted(Event, frozen=True):
    attempt_id: str
    saw: Seen

    def apply(self, turn: Turn) -> Turn:
        return _changed(turn, self.attempt_id, saw=self.saw)


class Spent(Event, frozen=True):
    attempt_id: str
    cost: Cost

    def apply(self, turn: Turn) -> Turn:
        attempt = turn.attempt(self.attempt_id)
        return _changed(turn, self.attempt_id, cost=attempt.cost + self.cost) if attempt else turn


class TestsWritten(Event, frozen=True):
    tests: str

    def apply(self, turn: Turn) -> Turn:
        return turn.but(checks=turn.checks.but(tests=self.tests, tests_by="model"))


class Answered(Event, frozen=True):
    attempt_id: str
    text: str
    finish: Literal["complete", "cut off", "interrupted"]

    def apply(self, turn: Turn) -> Turn:
        attempt = turn.attempt(self.attempt_id)
        if self.finish == "interrupted" and attempt and not (self.text or attempt.steps):  # nothing to keep
            return turn.but(attempts=tuple(attempt for attempt in turn.attempts if attempt.id != self.attempt_id))
        return _changed(turn, self.attempt_id, text=self.text, finish=self.finish)


class Scored(Event, frozen=True):
    attempt_id: str
    score: Score
    ignores_correction: bool = False

    def apply(self, turn: Turn) -> Turn:
        attempt = turn.attempt(self.attempt_id)
        if not attempt:
            return turn
        ignores = attempt.ignores_correction or self.ignores_correction
        return _changed(turn, self.attempt_id, scores=(*attempt.scores, self.score), ignores_correction=ignores)


class Reflected(Event, frozen=True):
    attempt_id: str
    text: str
    at_fault: str = "actor"
    feedback_given_at: datetime | None = None

    def apply(self, turn: Turn) -> Turn:
        if self.feedback_given_at is None:
            return _changed(turn, self.attempt_id, own_reflection=self.text, at_fault=self.at_fault)
        attempt = turn.attempt(self.attempt_id)
        if attempt and attempt.feedback and attempt.feedback.given_at == self.feedback_given_at:
            feedback = attempt.feedback.but(reflection=self.text)
            return _changed(turn, self.attempt_id, feedback=feedback, at_fault=self.at_fault)
        return turn  # the feedback has since changed


class AnsweredWithout(Event, frozen=True):
    lesson_id: str
    text: str

    def apply(self, turn: Turn) -> Turn:
        return turn.but(answers_without={**turn.answers_without, self.lesson_id: self.text})


class Finished(Event, frozen=True):
    turn: Turn


def _changed(turn: Turn, attempt_id: str, **changes: Any) -> Turn:
    attempt = turn.attempt(attempt_id)
    return turn.with_attempt(attempt.but(**changes)) if attempt else turn
