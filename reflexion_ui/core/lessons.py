"""A lesson, the occasions on which it was taught, and the questions that it is for."""

import hashlib
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field

from reflexion_ui.core.documents import Passage
from reflexion_ui.core.record import Entity, Record
from reflexion_ui.core.scores import NextStep

Reach = Literal["question", "kind", "always", "person", "example"]
"""A fact, a convention for a kind of request, a standing rule, a fact about the person, or an example of manner."""
Origin = Literal["person", "approval", "model", "insight", "proposal"]
StatusOverride = Literal["disabled", "deleted", "archived"]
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
    """The words as they were given on that occasion. They let a merge be undone."""
    imported: bool = False


class Credit(Record, frozen=True):
    """How a lesson came to be shared."""

    taught_by: str
    approved_by: str
    at: datetime


class Wording(Entity, frozen=True):
    """A question for which a person has confirmed, or refused, a lesson."""

    lesson_id: str
    question: str
    confirms: bool = True
    source_id: str = ""
    """The turn whose feedback gave it, or the source of a lesson that was taught in the inbox."""
    removed: bool = False
    """The person struck it out. It is kept, so that its feedback does not bring it back."""


class Lesson(Entity, frozen=True, extra="allow", validate_by_name=True, serialize_by_alias=True):
    """What the person has taught, in their own words: a `comment`, an `answer`, or both.

    People are shown its `text`, and the model its `prompt_text`. A stored field that is not declared here is kept.
    """

    question: str
    comment: str = ""
    answer: str = ""
    reflection: str = ""
    wrong_answer: str = ""
    """The answer that was corrected."""
    corrects: tuple[str, ...] = ()
    """The ids of the lessons that the corrected answer was given."""
    amends: tuple[str, ...] = ()
    """The ids of the lessons that this one corrects. They are recalled together, with this one as the later word."""
    claim: str | None = None
    """The comment without its opening verdict, and with any date spelt out. None until it has been read."""
    statement: str = ""
    """What the person has written beside the comment, so that it can be understood alone."""
    expires: date | None = None
    """The last day on which it holds."""
    offered_expiry: date | None = None
    """The last day that its words seem to name. It is set only once the person accepts it."""
    expiry_edited: bool = False
    """The person has set or cleared `expires` by hand, so no import changes it."""
    verbatim: bool = False
    """It is a fixed reply: where the match is sure, it is given word for word."""
    step: NextStep | None = None
    """A step that mended an answer, and is now taken first on such questions. The model is not told of it."""
    origin: Origin = "person"
    reach: Reach = "question"
    reach_known: bool = False
    """The reach was set, and is not to be guessed."""
    surely_matters: bool = False
    """Only on the recalled copy of a fact about the person: the check had no doubt that the request needs it."""
    role: str = "actor"
    status: Status = "active"
    sources: tuple[Source, ...] = ()
    status_override: StatusOverride | None = Field(None, alias="shelf")
    """Set where it was taken out of use. Otherwise `status` is worked out from its sources and the other lessons."""
    pinned: bool = False
    published: bool = False
    """The owner lets every visitor's questions recall it."""
    hides_question: bool = False
    """Its question is a customer's, or draws on a private chat. It finds the lesson for others, who never see it."""
    credit: Credit | None = None
    other_answers: tuple[str, ...] = Field((), alias="rivals")
    """Lessons that answer the same question differently. Only the one that was affirmed last is in use."""
    conflicts: tuple[str, ...] = ()
    """Lessons that may contradict it. Both stay in use until the person chooses."""
    compared: bool = False
    """Its other_answers and conflicts have been looked for since it last changed."""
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
        """The person's words without their opening "No,"."""
        if self.answer:
            return self.answer
        return self.text if self.claim is None else self.claim

    @property
    def prompt_text(self) -> str:
        """What later questions are told: the person's own words, and then any statement."""
        return f"{self.says} ({self.statement})" if self.statement else self.says

    @property
    def citation(self) -> str:
        """How an answer names it as a source."""
        return f"the lesson “{self.question}”" if self.question and not self.hides_question else "a saved answer"

    @property
    def as_passage(self) -> Passage:
        return Passage(document=self.citation, text=self.prompt_text)

    @property
    def is_fact(self) -> bool:
        return self.reach == "question" and bool((self.comment or self.answer) and self.says)

    @property
    def is_rule(self) -> bool:
        """A standing rule on how to answer."""
        return self.reach == "always" and bool(self.says)

    @property
    def is_edit(self) -> bool:
        """An answer that the person wrote, or remarked on, in a chat."""
        return self.origin == "person" and bool(self.answer) and any(one.attempt_id for one in self.sources[:1])

    @property
    def is_offered(self) -> bool:
        """A rule that the model has proposed, and on which the person has yet to decide."""
        return self.origin in ("proposal", "insight") and self.status == "provisional"

    @property
    def unread(self) -> bool:
        """Its claim and its reach have yet to be worked out."""
        return self.claim is None and (bool(self.comment) or self.is_edit)

    @property
    def last_day(self) -> date | None:
        """The day that is set, or else the one that is offered."""
        return self.expires if self.expires or self.expiry_edited else self.offered_expiry

    @property
    def lapsed(self) -> bool:
        return self.expires is not None and self.expires < date.today()

    @property
    def standing(self) -> Status | Literal["expired"]:
        """Its status as of today."""
        return "expired" if self.status == "active" and self.lapsed else self.status

    @property
    def in_use(self) -> bool:
        return self.status == "active" and not self.lapsed

    @property
    def imported(self) -> bool:
        """It began as a row of a file."""
        return any(source.imported for source in self.sources[:1])

    @property
    def edited(self) -> bool:
        """Its text is no longer any that it was taught in."""
        return all(source.text != self.text for source in self.sources)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.question, self.text)).encode()).hexdigest()[:12]

    @property
    def affirmed_at(self) -> datetime:
        return max((source.at for source in self.sources), default=self.created_at)

    def shown_to_others(self) -> Self:
        """A copy without the people, the conversations and the other lessons that it came from."""
        return self.but(
            created_at=self.affirmed_at,
            question="" if self.hides_question else self.question,
            sources=(),
            credit=None,
            wrong_answer="",
            reflection=self.reflection if self.text == self.reflection else "",
            other_answers=(),
            compatible=(),
            conflicts=(),
            corrects=(),
            sums_up={},
        )


class Candidate(Record, frozen=True):
    """A lesson that the vote has found for a question. The chat model has yet to check it."""

    lesson: Lesson
    asked: str
    """The message, or the part of it that found the lesson."""
    hidden_question: str = ""
    """The lesson's question, where the person may not see it. Only the check, which says Yes or No, is given it."""
    within: str = ""
    """The whole message, if `asked` is only a part of it."""
    confirmed: bool = False
    """It needs no check: the person gave it for this very question, or for every question."""
    close: bool = False
    """It is near enough to stand where no model can check it."""
    runner_up: bool = False
    """It is a convention that another has outvoted, so it needs a clearer Yes."""
    similarity: float = 0
    """The similarity of the lesson's nearest wording to the message."""
    fixed: bool = False
    """It is a fixed reply, and the message asks nothing else."""
    linked: tuple[Lesson, ...] = ()
    """Its amendments, and what it amends. They come along."""

    @property
    def taught_for(self) -> str:
        return self.hidden_question or self.lesson.question
