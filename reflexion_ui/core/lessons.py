"""A lesson, and the occasions on which it was taught."""

import hashlib
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field

from reflexion_ui.core.record import Entity, Record
from reflexion_ui.core.remedies import NextStep

Reach = Literal["question", "kind", "always"]
Origin = Literal["person", "approval", "model", "insight"]
Shelf = Literal["disabled", "deleted", "archived"]
Status = Literal["active", "provisional", "stale", "superseded", "retired", "disabled", "deleted", "archived"]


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
    imported: bool = False


class Credit(Record, frozen=True):
    """How a lesson came to be shared."""

    taught_by: str
    approved_by: str
    at: datetime


class Lesson(Entity, frozen=True):
    question: str
    comment: str = ""
    answer: str = ""
    reflection: str = ""
    wrong_answer: str = ""
    """The answer that was corrected. It tells what is new in a comment."""
    corrects: tuple[str, ...] = ()
    """The lessons which that answer was given."""
    claim: str | None = None
    """The comment without its opening verdict, and with any date spelt out. None until it has been read."""
    effect: Literal["overrides", "adds"] | None = None
    """What the comment does to that answer, where that is clear."""
    statement: str = ""
    """The comment put so that it stands alone. A model drafts it, and the person may edit it."""
    expires: date | None = None
    """The last day on which it holds."""
    verbatim: bool = False
    """Where the match is sure, it is the reply, word for word."""
    step: NextStep | None = None
    """For advice from a retry that worked. The step is taken, and the model is not told of it."""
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
    credit: Credit | None = None
    rivals: tuple[str, ...] | None = None
    """Lessons that answer the same question differently. None until it has been compared with the others."""
    conflicts: tuple[str, ...] = ()
    """Lessons that may do so. Both stay in use until the person chooses."""
    reviewed: bool = False
    """Its rivals and merges have met the present rule. Earlier versions made them on a guess."""
    compatible: tuple[str, ...] = ()
    """Lessons that the person has chosen to keep beside it. They are never compared again."""
    sums_up: dict[str, str] = Field(default_factory=dict)
    """For an insight, the id of each lesson under it, with the fingerprint that the lesson then had."""

    @property
    def text(self) -> str:
        """The person's words, or the answer that they approved. Failing both, the reflection."""
        return "\n".join(filter(None, [self.comment, self.answer])) or self.reflection

    @property
    def says(self) -> str:
        """What it claims, in the person's words."""
        return self.answer or (self.text if self.claim is None else self.claim)

    @property
    def fact(self) -> str:
        """What later questions are told."""
        return self.statement or self.says

    @property
    def is_fact(self) -> bool:
        return self.reach == "question" and bool((self.comment or self.answer) and self.says)

    @property
    def is_rule(self) -> bool:
        """The person's word on how to answer."""
        return self.reach != "question" and self.origin == "person" and bool(self.says)

    @property
    def unread(self) -> bool:
        return bool(self.comment) and self.claim is None

    @property
    def lapsed(self) -> bool:
        return self.expires is not None and self.expires < date.today()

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

    def shown_to_others(self) -> Self:
        """Without the people, the conversations and the other lessons that it came from."""
        return self.but(
            sources=(),
            credit=None,
            wrong_answer="",
            reflection=self.reflection * (self.text == self.reflection),
            rivals=(),
            compatible=(),
            conflicts=(),
            corrects=(),
            sums_up={},
        )
