"""What one browser tab has open, and the snapshot from which it is drawn."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from gradio.context import LocalContext

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.turns import Turn
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import feedback
from reflexion_ui.text import lexical
from reflexion_ui.ui.wiring import TabState

LISTED = 50
ACTIVITIES = {
    "answer": "Writing",
    "step": "Working",
    "score": "Scoring",
    "reflection": "Reflecting",
    "proposal": "Looking for a rule",
    "line": "Waiting",
    "recall": "Thinking",
    "comparison": "Comparing",
}


@dataclass
class Page(TabState):
    """Only ids and switches. Everything that matters is in the store."""

    conversation_id: str | None = None
    turn_id: str | None = None
    """The turn to scroll to. None follows the newest."""
    unfolded: set[str] = field(default_factory=set)
    """The older turns that show all their attempts, and the attempts that show their details."""
    touched: set[str] = field(default_factory=set)
    """The attempts that the person has acted on. They stay in sight, with those that follow them."""
    comparing: tuple[str, str] | None = None
    """A turn, and the lesson whose effect on it is on show."""
    listed: int = LISTED
    chosen: dict[str, Any] = field(default_factory=dict)
    """The method and the checks as this tab last showed them. It saves only those that it has changed."""
    notices: list[str] = field(default_factory=list)
    unsent: Turn | None = None
    """A question that failed, on its way back to the box."""
    located: bool = False
    told_of_review: bool = False

    def open(self, conversation_id: str | None, turn_id: str | None = None) -> None:
        self.conversation_id, self.turn_id, self.comparing, self.located = conversation_id, turn_id, None, True
        if turn_id:
            self.unfolded.add(turn_id)

    def locate(self) -> None:
        """Opens what the browser's address names, as after a reload or the server's restart."""
        if not self.located:
            address = dict(LocalContext.request.get().query_params)
            self.open(address.get("chat"), address.get("turn"))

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
    """One conversation as it stands, with what the templates ask about it."""

    takes_feedback = True

    def __init__(self, session: Session, page: Page, publishes: bool = False) -> None:
        self.page, self.jobs, self.system, self.publishes = page, session.jobs, session.system, publishes
        self.role = self.system.member.role
        runs = self.system.chats.runs(page.conversation_id) if page.conversation_id else []
        # Taken before the saved turns, so that no text falls between the two.
        self.runs = {run.turn.id: run.working for run in runs}
        self.conversation = self.system.chats.find(page.conversation_id)
        self.turns = self.conversation.turns if self.conversation else ()

    def is_latest(self, turn: Turn) -> bool:
        return turn.id == self.turns[-1].id

    def shown(self, turn: Turn) -> list[Attempt]:
        """The attempts to draw. An older turn is folded to its best one."""
        if self.is_latest(turn) or turn.id in self.page.unfolded or not turn.attempts:
            return list(turn.attempts)
        in_sight = {*self.page.touched, turn.attempts[-1].id} if turn.id in self.runs else self.page.touched
        since = list(itertools.dropwhile(lambda attempt: attempt.id not in in_sight, turn.attempts))
        return [attempt for attempt in turn.attempts if attempt in since or attempt.id == turn.best.id]

    def used(self, turn: Turn, attempt: Attempt) -> list[Lesson]:
        """The lessons that it was given, but for those that stand beside a later attempt."""
        later = [one for one in self.shown(turn) if one.created_at > attempt.created_at]
        listed_later = {lesson.id for one in later for lesson in turn.given(one)}
        own = [lesson for lesson in turn.given(attempt) if lesson.id not in listed_later]
        return sorted(own, key=lambda lesson: lesson.reach != "question")

    def taught_by(self, attempt: Attempt) -> list[Lesson]:
        return list(self._taught[attempt.id].values())

    def effects(self, turn: Turn, attempt: Attempt) -> list[Effect]:
        """What its correction did to the lessons that it was given, and to any that it amends or supersedes."""
        corrections = [one for one in self.taught_by(attempt) if one.origin == "person" and one.status == "active"]
        if not (attempt.feedback and attempt.rejected and corrections):
            return []
        known = {**self.system.curation.shared(), **self.system.curation.all()}
        found: dict[str, Effect] = {}
        for correction in corrections:
            for key in known.keys() & correction.amends:
                found[key] = Effect("amends", known[key], correction)
            for key in known.keys() & correction.other_answers:
                found[key] = Effect("supersedes", known[key], correction)
        correction = max(corrections, key=lambda one: one.is_fact)
        for key in (one.id for one in turn.given(attempt) if one.id in known and one.id not in found):
            if key in correction.compatible:
                found[key] = Effect("kept", known[key], correction)
            elif key in attempt.feedback.strays:
                found[key] = Effect("stray", known[key], correction)
            elif _may_be_corrected(known[key], attempt, correction) and turn.id not in self.runs:
                found[key] = Effect("undecided", known[key], correction)
        shown = [effect for effect in found.values() if effect.earlier.status in ("active", "superseded")]
        return sorted(shown, key=lambda effect: (effect.earlier.created_at, effect.earlier.id))  # a click moves none

    def to_forget(self, turn: Turn, attempt: Attempt) -> list[Lesson]:
        """The lessons that its comment may ask to forget: those that it rested on, or that its turn taught."""
        if not (attempt.feedback and attempt.feedback.forgets):
            return []
        stored = self.system.curation.all()
        keys = dict.fromkeys(one.id for one in (*self.system.curation.taught_by(turn), *turn.rests_on(attempt)))
        return [stored[key] for key in keys if key in stored and stored[key].status in ("active", "deleted")]

    def was_guessed(self, turn: Turn, attempt: Attempt) -> bool:
        """Whether its correction came from the chat box, and can still be made a question."""
        taken = feedback.reversible(turn)
        return taken is not None and taken.attempt_id == attempt.id and self.is_latest(turn)

    def status(self, lesson: Lesson) -> str:
        """What has become of a lesson since it was recalled."""
        current = self.system.curation.all().get(lesson.id) or self.system.curation.shared().get(lesson.id)
        if not current:
            return "retired"
        if current.hides_question:  # a visitor's copy has their own in its place
            current = current.but(question=lesson.question)
        if current.status == "active" and current.fingerprint != lesson.fingerprint:
            return "edited"
        return current.standing

    def draft(self, turn: Turn, attempt: Attempt | None, part: str) -> str | None:
        """The text so far, if this part of this attempt is under way."""
        working = self.runs.get(turn.id)
        if not working or working.attempt_id != (attempt.id if attempt else None):
            return None
        if working.part == "step" and attempt:  # its text is drawn among the steps
            step_of = "answer" if attempt.finish == "interrupted" else "score"
            return "" if part == step_of else None
        return working.text if working.part == part else None

    def is_being_written(self, turn: Turn, attempt: Attempt) -> bool:
        return turn.id in self.runs and attempt.finish == "interrupted" and not attempt.text

    def step(self, turn: Turn, attempt: Attempt, part: str) -> Working | None:
        """The step under way in this part of this attempt."""
        working = self.runs.get(turn.id)
        return working if working and working.part == "step" and self.draft(turn, attempt, part) == "" else None

    def activity(self, turn: Turn) -> str:
        working = self.runs.get(turn.id)
        if not working:
            return "Thinking"
        return working.status or working.title or ACTIVITIES[working.part]

    @cached_property
    def _taught(self) -> dict[str | None, dict[str, Lesson]]:
        by_attempt: dict[str | None, dict[str, Lesson]] = defaultdict(dict)
        for lesson in self.system.curation.all().values():
            for source in lesson.sources:
                by_attempt[source.attempt_id][lesson.id] = lesson
        return by_attempt


class FinishedView(View):
    """One turn of an experiment. It is in nobody's store."""

    takes_feedback = False

    def __init__(self, turn: Turn) -> None:
        self.page, self.turns, self.runs, self._taught = Page(), (turn,), {}, defaultdict(dict)

    def status(self, lesson: Lesson) -> str:
        return lesson.status


def _may_be_corrected(earlier: Lesson, attempt: Attempt, correction: Lesson) -> bool:
    """Every rule is in every prompt, so one is worth naming only if the answer repeated some of it."""
    if earlier.is_fact:
        return correction.is_fact
    return not lexical.long_terms(earlier.text).isdisjoint(lexical.long_terms(attempt.text))
