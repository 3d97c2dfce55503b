"""Everything that the loop is given. It is picklable, so the loop can run in another process."""

from typing import Any, Literal, Self

from pydantic import Field

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.events import Event
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.core.record import Record
from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Exchange, Turn
from reflexion_ui.text.strings import same_question
from reflexion_ui.thresholds import DOUBTFUL_SURPRISAL

Kind = Literal["fact", "calculation", "open", "rewrite"]
"""What a question calls for."""
OPEN_ENDED: tuple[Kind, ...] = ("open", "rewrite")
"""These have no single right wording."""
Intent = Literal["request", "small_talk", "vague"]


class Scope(Record, frozen=True):
    """What a grounded assistant has found out about a message."""

    is_covered: bool = False
    """The material answers it."""
    language: str = ""


class Request(Record, frozen=True):
    turn: Turn
    options: Options
    history: tuple[Exchange, ...] = ()
    follows_up: str = ""
    """The question before, if the loop is to rephrase this one. The candidates were then found by both together."""
    candidates: tuple[Candidate, ...] = ()
    """The lessons from other turns that the vote has found, the strongest first."""
    lessons: tuple[Lesson, ...] = ()
    """The candidates that have passed the check."""
    answering: tuple[str, ...] = ()
    """The ids of the lessons that answer the whole message."""
    corrected: tuple[Candidate, ...] = ()
    """The lessons that the answer which has just been corrected was given."""
    corrections: tuple[Lesson, ...] = ()
    """The corrections given in this turn, the newest first."""
    alike: tuple[Lesson, ...] = ()
    """One of those corrections, and a like one that was given for another question."""
    passages: tuple[Passage, ...] = ()
    """The passages that bear on the question, the best first."""
    overruled: tuple[Overruled, ...] = ()
    """The sentences of those passages that a lesson goes against. Until the check, those that it may go against."""
    library: tuple[Passage, ...] = ()
    """All that the search tool can find."""
    fixed: Lesson | None = None
    """The fixed reply to give, if one surely matches."""
    kind: Kind = "fact"
    intent: Intent = "request"
    correction_score: float = 0
    """How much the message reads like a correction, if it may be taken as one."""
    scope: Scope | None = None
    """Set with `grounded`, once the material has been examined."""
    translations: dict[str, str] = Field(default_factory=dict)
    """The translations of the hand-over text, by language."""
    line: float = DOUBTFUL_SURPRISAL
    """The surprisal above which an answer that nothing backs is doubtful. The person's votes move it."""
    reflect_on: str | None = None
    """The attempt to start from. None starts with a first answer."""
    retry: bool = True
    streams: bool = False
    """The client would show the answer as it is written, and cannot take it back."""
    first: Attempt | None = None
    """Stands for the first attempt, in place of a new one."""
    seed: int | None = None

    @classmethod
    def of(cls, question: str, options: Options, **given: Any) -> Self:
        """For a question that is in no conversation."""
        return cls(turn=Turn(conversation_id="", question=question), options=options, **given)

    @property
    def question(self) -> str:
        """The question, put so that it stands without its conversation."""
        return self.turn.full_question

    @property
    def is_out_of_scope(self) -> bool:
        return bool(self.scope and not self.scope.is_covered and self.intent != "small_talk")

    @property
    def facts(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.is_fact]

    @property
    def conventions(self) -> list[Lesson]:
        return [one for one in (*self.corrections, *self.lessons) if one.reach == "kind" and not one.step]

    @property
    def material(self) -> list[Lesson]:
        """The lessons that a grounded answer may rest on. A convention or an edit can state a fact too."""
        given = (*self.corrections, *self.lessons)
        return [one for one in given if one.is_fact or (one.reach in ("kind", "example") and not one.step)]

    @property
    def amended(self) -> set[str]:
        """The ids of the lessons that have a later word. An answer is not held to those."""
        return {key for lesson in (*self.corrections, *self.lessons) for key in lesson.amends}

    @property
    def latest_facts(self) -> list[Lesson]:
        """The facts, without those that a later one amends or is in conflict with."""
        earlier = {
            old.id
            for new in self.facts
            for old in self.facts
            if old.id in new.conflicts and old.affirmed_at < new.affirmed_at
        }
        return [lesson for lesson in self.facts if lesson.id not in self.amended | earlier]

    @property
    def answering_facts(self) -> list[Lesson]:
        """The facts that an answer is held to. A calculation is held only to one on its very own question."""
        facts = [lesson for lesson in self.latest_facts if lesson.id in self.answering]
        return [one for one in facts if self.kind != "calculation" or same_question(one.question, self.question)]

    @property
    def taught(self) -> list[str]:
        """The corrections and lessons as plain lines, the strongest first."""
        recalled = [
            f"{lesson.question} {lesson.prompt_text}" if lesson.reach == "question" else lesson.text
            for lesson in self.lessons
            if not lesson.step and lesson.reach != "example"
        ]
        return [*(correction.text for correction in self.corrections), *recalled]

    def corrections_of(self, attempt: Attempt) -> list[Lesson]:
        return [one for one in self.corrections if one.sources[0].attempt_id == attempt.id]

    def advises(self, attempt: Attempt) -> bool:
        """The person's comment on this attempt says how to answer, and not what is so."""
        own = [one for one in self.corrections_of(attempt) if one.comment]
        return bool(own) and all(one.reach != "question" for one in own)


class Informed(Event, frozen=True):
    """A part of the loop has found out more. The runner gives this request to the later parts."""

    request: Request
