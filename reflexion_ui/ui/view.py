"""What one browser tab has open, and the snapshot from which it is drawn."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gradio.context import LocalContext

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.turns import Turn
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import feedback
from reflexion_ui.ui import effects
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
    has_opened_inbox: bool = False

    def open(self, conversation_id: str | None, turn_id: str | None = None) -> None:
        self.conversation_id, self.turn_id, self.comparing, self.located = conversation_id, turn_id, None, True
        if turn_id:
            self.unfolded.add(turn_id)

    def locate(self) -> None:
        """The browser's address names what is open. So it is known after a reload, and after the server's restart."""
        if not self.located:
            self.open(*map(dict(LocalContext.request.get().query_params).get, ("chat", "turn")))

    @contextlib.contextmanager
    def reporting(self, session: Session) -> Iterator[None]:
        self.locate()
        with super().reporting(session):
            yield


class View:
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
        """An older turn is folded to its best attempt."""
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

    def effects(self, turn: Turn, attempt: Attempt) -> list[effects.Effect]:
        return effects.of_correction(self.system.curation, turn, attempt, self.taught_by(attempt), turn.id in self.runs)

    def to_forget(self, turn: Turn, attempt: Attempt) -> list[Lesson]:
        return effects.to_forget(self.system.curation, turn, attempt)

    def was_guessed(self, turn: Turn, attempt: Attempt) -> bool:
        """Its correction came from the chat box, and can still be made a question."""
        taken = feedback.reversible(turn)
        return bool(taken and taken.attempt_id == attempt.id and self.is_latest(turn))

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
        wanted = attempt.id if attempt else None, part
        if working and working.part == "step" and attempt and working.attempt_id == attempt.id:
            return "" if part == ("answer" if attempt.finish == "interrupted" else "score") else None
        return working.text if working and (working.attempt_id, working.part) == wanted else None

    def is_being_written(self, turn: Turn, attempt: Attempt) -> bool:
        return turn.id in self.runs and attempt.finish == "interrupted" and not attempt.text

    def step(self, turn: Turn, attempt: Attempt, part: str) -> Working | None:
        """The step under way in this part of this attempt."""
        working = self.runs.get(turn.id)
        return working if working and working.part == "step" and self.draft(turn, attempt, part) == "" else None

    def activity(self, turn: Turn) -> str:
        working = self.runs.get(turn.id)
        return working.status or working.title or ACTIVITIES[working.part] if working else "Thinking"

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
