"""The records of the inbox, which lists the turns that need a person."""

import hashlib
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.record import Entity, Record

Reason = Literal["declined", "low score", "voted down", "voted up", "commented on", "offered", "sent in"]


class Entry(Entity, frozen=True):
    """One turn, or one piece of imported feedback. It holds all that the inbox gets to see of it."""

    reason: Reason
    question: str
    answer: str = ""
    comment: str = ""
    better_answer: str = ""
    note: str = ""
    """What the visitor wrote for the team."""
    lessons: tuple[str, ...] = ()
    """The ids of the lessons that the answer was given."""
    by: str = ""
    """A visitor's name. The owner's own entries have none."""
    to: str = ""
    """The user whose visitor that was, since several may serve from one data folder."""
    imported: bool = False
    is_follow_up: bool = False
    """Its question leans on earlier messages, which the inbox does not get."""
    noted_at: datetime | None = None
    """When a visitor's entry last changed."""
    sent_at: datetime | None = None

    @property
    def arrived_at(self) -> datetime:
        return self.sent_at or self.noted_at or self.created_at

    @property
    def proposal(self) -> str:
        """The words that could become a lesson."""
        return self.answer if self.reason == "voted up" else self.better_answer or self.comment

    @cached_property
    def key(self) -> str:
        """A hash of its words and time of sending. So a handled entry opens again if it is changed or sent anew."""
        said = [self.id, self.by, self.reason, self.question, self.comment, self.better_answer, self.note]
        sending = [self.sent_at.timestamp()] if self.sent_at else []
        return hashlib.sha256(repr((*said, *sending)).encode()).hexdigest()[:16]

    def but(self, **changes: Any) -> Self:
        changed = super().but(**changes)
        vars(changed).pop("key", None)
        return changed

    @property
    def asks_for_reply(self) -> bool:
        """A visitor who leaves a note expects a reply. An imported note is only the reason ticked with a vote."""
        return bool(self.note) and not self.imported

    def waits(self, handled: "Handled") -> bool:
        return self.asks_for_reply and not handled.replied

    def is_needed(self, handled: "Handled | None") -> bool:
        """It is open, or its visitor waits for a reply."""
        return not handled or self.waits(handled)

    def says_the_same(self, other: "Entry") -> bool:
        return (self.key, self.answer, self.lessons) == (other.key, other.answer, other.lessons)


class Handled(Entity, frozen=True):
    """What was done about an entry, whose key is its id."""

    value: str
    """The name of whoever did it."""
    lesson_id: str = ""
    """The lesson that answered the entry. Empty if it was dismissed."""
    replied: bool = False


class Item(Record, frozen=True):
    """A line of the inbox: like questions, or two lessons that may be in conflict."""

    id: str
    kind: Literal["questions", "conflict"]
    question: str
    count: int
    latest: datetime
    entries: tuple[Entry, ...] = ()
    """The newest first."""
    lessons: tuple[Lesson, ...] = ()
    """The newer first."""
