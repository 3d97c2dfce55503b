"""What one browser tab has open, and the snapshot from which it is drawn."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from gradio.context import LocalContext

from reflexion_ui.core import values
from reflexion_ui.core.events import Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.records import Attempt, Turn
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import ReflexionSystem
from reflexion_ui.ui.wiring import TabState

LISTED = 50
ACTIVITIES = {
    "answer": "Writing",
    "step": "Working",
    "score": "Scoring",
    "reflection": "Reflecting",
    "proposal": "Looking for a rule",
    "line": "Waiting",
    "recall": "Recalling",
    "comparison": "Comparing",
}


@dataclass
class Page(TabState):
    """Only ids and switches. Everything that matters is in the store."""

    conversation_id: str | None = None
    turn_id: str | None = None
    """None follows the newest turn."""
    show_changes: bool = False
    unfolded: set[str] = field(default_factory=set)
    """The attempts whose steps are shown in full."""
    comparing: str | None = None
    """The lesson whose effect is on show."""
    editing: str | None = None
    """A proposed rule."""
    renaming: str | None = None
    """A conversation."""
    deleting: str | None = None
    """A conversation or a document."""
    listed: int = LISTED
    notices: list[str] = field(default_factory=list)
    unsent: Turn | None = None
    """A question that failed, on its way back to the box."""
    located: bool = False
    told_of_review: bool = False

    def open(self, conversation_id: str | None, turn_id: str | None = None) -> None:
        self.conversation_id, self.turn_id, self.comparing, self.located = conversation_id, turn_id, None, True

    def locate(self) -> None:
        """The browser's address names what is open. So it is known after a reload, and after the server's restart."""
        if not self.located:
            self.open(*map(dict(LocalContext.request.get().query_params).get, ("chat", "turn")))

    @contextlib.contextmanager
    def reporting(self, session: Session) -> Iterator[None]:
        self.locate()
        with super().reporting(session):
            yield


class Effect(NamedTuple):
    """What a correction did to an earlier lesson."""

    kind: Literal["amends", "supersedes", "stray", "undecided", "kept"]
    earlier: Lesson
    correction: Lesson


class View:
    takes_feedback = True

    def __init__(self, system: ReflexionSystem, page: Page, publishes: bool = False) -> None:
        self.page, self.role, self.publishes = page, system.member.role, publishes
        self._system = system
        runs = system.chats.runs(page.conversation_id) if page.conversation_id else []
        # Taken before the saved turns, so that no text falls between the two.
        self.runs = {run.turn.id: run.working for run in runs}
        self.conversation = system.chats.find(page.conversation_id)
        self.turns = self.conversation.turns if self.conversation else ()
        self.turn = next(
            (turn for turn in self.turns if turn.id == page.turn_id), self.turns[-1] if self.turns else None
        )

    @property
    def writing(self) -> bool:
        return any(not working or working.part != "line" for working in self.runs.values())

    @property
    def target(self) -> Attempt | None:
        """The attempt that the correction box suggests. A retry that is still being written is not yet it."""
        if not self.turn or not self.turn.attempts:
            return None
        written = [attempt for attempt in self.turn.attempts if attempt.text] or [self.turn.best]
        return self.turn.best if self.turn.best.text else written[-1]

    @property
    def lessons_used(self) -> list[Lesson]:
        if not self.turn:
            return []
        used = {key for attempt in self.turn.attempts if attempt.saw for key in attempt.saw.lessons}
        return sorted((one for one in self.turn.lessons if one.id in used), key=lambda one: one.reach != "question")

    @cached_property
    def taught(self) -> list[Lesson]:
        return self._system.curation.taught_by(self.turn) if self.turn else []

    def taught_by(self, attempt: Attempt) -> list[Lesson]:
        return [one for one in self.taught if any(source.attempt_id == attempt.id for source in one.sources)]

    def last_to_use(self, lesson: Lesson) -> Attempt:
        assert self.turn
        return [attempt for attempt in self.turn.attempts if lesson in self.turn.given(attempt)][-1]

    def effects(self, attempt: Attempt) -> list[Effect]:
        """On the lessons that the attempt was given, and on any other that its correction amends or supersedes."""
        corrections = [one for one in self.taught_by(attempt) if one.origin == "person" and one.status == "active"]
        if not (self.turn and attempt.feedback and attempt.rejected and corrections):
            return []
        known = {**self._system.curation.shared(), **self._system.curation.all()}
        found: dict[str, Effect] = {}
        for correction in corrections:
            found |= {key: Effect("amends", known[key], correction) for key in correction.amends if key in known}
            found |= {key: Effect("supersedes", known[key], correction) for key in correction.rivals if key in known}
        correction = max(corrections, key=lambda one: one.is_fact)
        for key in (one.id for one in self.turn.given(attempt) if one.id in known and one.id not in found):
            if key in correction.compatible:
                found[key] = Effect("kept", known[key], correction)
            elif key in attempt.feedback.strays:
                found[key] = Effect("stray", known[key], correction)
            elif _is_about(attempt, correction, known[key]) and self.turn.id not in self.runs:
                found[key] = Effect("undecided", known[key], correction)
        shown = [effect for effect in found.values() if effect.earlier.status in ("active", "superseded")]
        return sorted(shown, key=lambda effect: effect.earlier.created_at)  # so that a click moves none of them

    def to_forget(self, turn: Turn, attempt: Attempt) -> list[Lesson]:
        """If its comment asks for that: the person's lessons that it rested on, or that its turn had taught."""
        if not (attempt.feedback and attempt.feedback.forgets):
            return []
        stored = self._system.curation.all()
        keys = dict.fromkeys(one.id for one in (*self._system.curation.taught_by(turn), *turn.rests_on(attempt)))
        return [stored[key] for key in keys if key in stored and stored[key].status in ("active", "deleted")]

    def displaces_published(self, lesson: Lesson) -> bool:
        return self._system.sharing.displaces(lesson)

    def status(self, lesson: Lesson) -> str:
        current = self._system.curation.all().get(lesson.id) or self._system.curation.shared().get(lesson.id)
        if current and current.status == "active" and current.fingerprint != lesson.fingerprint:
            return "edited"
        return ("expired" if current.lapsed else current.status) if current else "retired"

    @cached_property
    def usage(self) -> Mapping[str, Any]:
        return self._system.curation.usage(recount=not self.runs)  # too slow for each frame of a stream

    def shown(self, turn: Turn) -> Attempt | None:
        """The attempt being written, else the best."""
        working = self.runs.get(turn.id)
        if working and working.part not in ("reflection", "proposal") and (attempt := turn.attempt(working.attempt_id)):
            return attempt
        return turn.best if turn.attempts else None

    def draft(self, turn: Turn, attempt: Attempt | None, part: str) -> str | None:
        """The text so far, if this part of this attempt is under way."""
        working = self.runs.get(turn.id)
        wanted = attempt.id if attempt else None, part
        if working and working.part == "step" and attempt and working.attempt_id == attempt.id:
            return "" if part == ("answer" if attempt.finish == "interrupted" else "score") else None
        return working.text if working and (working.attempt_id, working.part) == wanted else None

    def step(self, turn: Turn, attempt: Attempt, part: str) -> Working | None:
        """The step under way in this part of this attempt."""
        working = self.runs.get(turn.id)
        return working if working and working.part == "step" and self.draft(turn, attempt, part) == "" else None

    def doing(self, turn: Turn, usual: str) -> str:
        working = self.runs.get(turn.id)
        return (working.status if working else "") or usual

    def activity(self, turn: Turn) -> str:
        if turn.id not in self.runs:
            return ""
        working = self.runs[turn.id]
        return working.status or working.title or ACTIVITIES[working.part] if working else "Working"

    def number(self, turn: Turn, attempt_id: str) -> int:
        return [attempt.id for attempt in turn.attempts].index(attempt_id) + 1

    def offers_correction(self, turn: Turn) -> bool:
        answered = any(attempt.feedback for attempt in turn.attempts)
        return turn.objects and not answered and turn.id == self.turns[-1].id and len(self.turns) > 1


def _is_about(attempt: Attempt, correction: Lesson, earlier: Lesson) -> bool:
    """Every rule is in every prompt, so one is worth naming only if the answer repeated some of it."""
    if earlier.is_fact:
        return correction.is_fact
    return not values.long_terms(earlier.text).isdisjoint(values.long_terms(attempt.text))


class FinishedView(View):
    """One turn of an experiment, for the board. It is in nobody's store."""

    takes_feedback = False

    def __init__(self, turn: Turn) -> None:
        self.page = Page(unfolded={attempt.id for attempt in turn.attempts})
        self.turn, self.runs, self.taught, self.usage = turn, {}, [], {}

    def status(self, lesson: Lesson) -> str:
        return lesson.status
